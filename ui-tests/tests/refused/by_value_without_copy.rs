use polykern::prelude::*;

#[derive(DeviceValue)]
struct Token(u32);

#[kernel]
fn spend(token: Token) {
    assert!(token.0 > 0);
}

fn main() {}
