//! The code that lists a value's fields for `POLYKERN_DEBUG=compare`.

use super::model::{Data, Field, Variant};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Ident, Member, Path};

/// The names of a reference to the value and of the list, and a block that uses them.
pub fn lister(data: &Data, root: &Path) -> (Ident, Ident, TokenStream) {
    // A type without fields uses neither.
    let [this, to] = ["_this", "_to"].map(|name| Ident::new(name, Span::mixed_site()));
    let list = |Field { member, cfgs, .. }: &Field, pointer: TokenStream| {
        let step = match member {
            Member::Named(name) => format!(".{}", name.unraw()),
            Member::Unnamed(number) => format!(".{}", number.index),
        };
        quote!(#(#cfgs)* #root::__private::Field(#pointer).list(#step, #to);)
    };
    let arms = data.variants.iter().map(|Variant { name, cfgs, fields }| {
        let Some(name) = name else {
            // A pattern could not bind the fields of a packed struct.
            let lists = fields
                .iter()
                .map(|it @ Field { member, .. }| list(it, quote!(&raw const #this.#member)));
            return quote!(_ => { #(#lists)* });
        };
        let (mut patterns, mut lists, text) = (Vec::new(), Vec::new(), name.unraw().to_string());
        for (number, field @ Field { member, cfgs, .. }) in fields.iter().enumerate() {
            let binding = format_ident!("field_{number}", span = Span::mixed_site());
            patterns.push(quote!(#(#cfgs)* #member: ref #binding));
            lists.push(list(field, quote!(#binding)));
        }
        quote!(#(#cfgs)* Self::#name { #(#patterns),* } => { #to.variant(#text); #(#lists)* })
    });
    let allow_deprecated = &data.allow_deprecated;
    let block = quote!({
        use #root::__private::OtherField as _;
        // SAFETY: each pointer is to a field, and one that is not device data is `Pod`.
        #allow_deprecated
        unsafe { match *#this { #(#arms)* } }
    });
    (this, to, block)
}
