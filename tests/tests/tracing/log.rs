//! `POLYKERN_LOG`.

use crate::child::{LABELS, child, run, skips_sanitizer};
use polykern::prelude::*;
use polykern_tests::asynchronous;

fn lines(errors: &str) -> Vec<&str> {
    errors.lines().filter_map(|line| line.strip_prefix("polykern: ")).collect()
}

#[test]
fn each_copy_is_one_line_and_all_adds_the_rest() {
    if skips_sanitizer() {
        return;
    }
    let first = line!() + 3;
    let mut command = child(|| {
        let queue = asynchronous();
        let mut x = queue.upload("x", &vec![1_u8; 9_000_000])?;
        queue.for_each("touch", 1, each(&mut x.slice_mut(..1)?), |_, x| *x = 2)?;
        queue.download(&x)?;
        queue.synchronize()
    });
    let at = |text: &str, line: u32| format!("{text} at {}:{}", file!(), first + line);
    let up = at("copy host -> device, 9000000 bytes, \"x\"", 0);
    let down = at("copy device -> host, 9000000 bytes, \"x\"", 2);
    assert_eq!(lines(&run(command.env("POLYKERN_LOG", " Transfers"), true)), [&up, &down]);
    let all = [
        at("allocate device, 9000000 bytes, \"x\"", 0),
        up,
        at("launch \"touch\"", 1),
        down,
        at("wait for \"x\"", 2),
        at("wait", 3),
        at("release device, 9000000 bytes, \"x\", allocated", 0),
    ];
    assert_eq!(lines(&run(command.env("POLYKERN_LOG", "all"), true)), all);
    command.env("POLYKERN_BACKEND", "serial");
    assert_eq!(run(command.env("POLYKERN_LOG", ""), true), "");
    let errors = run(command.env("POLYKERN_LOG", "loud"), false);
    assert!(errors.contains("POLYKERN_LOG is \"loud\"; use transfers, all or off"), "{errors}");
}

#[test]
fn labels_stay_text() {
    let mut command = child(|| {
        let queue = Queue::serial()?;
        LABELS.iter().try_for_each(|label| queue.upload(label, &[0_u8]).map(drop))
    });
    let errors = run(command.env("POLYKERN_LOG", "transfers"), true);
    let label = |line: &str| {
        let quoted = line.strip_prefix("polykern: copy host -> device, 1 bytes, ").expect(line);
        quoted.rsplit_once(" at ").unwrap().0.to_owned()
    };
    let expected = [
        r#""say \"hi\", it's \\ me\\""#,
        r#""two\nlines\r\n\ttabbed""#,
        r#""\"}}]}\n{\"ph\":\"X\"""#,
        r#""\0\u{1b}[31m\u{7f}\u{85}\u{2028}\u{202e}""#,
        r#""плотность 密度 घनत्व كثافة 🦀""#,
        r#""{0} %s $HOME""#,
        r#""""#,
    ];
    assert_eq!(errors.lines().map(label).collect::<Vec<_>>(), expected);
}
