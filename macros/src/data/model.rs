//! A struct or enum, as a list of variants with fields.

use crate::report::Report;
use crate::syntax::{allow_deprecated, located_at};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, DeriveInput, Generics, Ident, Member, Path, Type};

pub struct Data {
    pub name: Ident,
    pub generics: Generics,
    pub variants: Vec<Variant>,
    pub allow_deprecated: Option<TokenStream>,
}

pub struct Variant {
    /// `None` for a struct.
    pub name: Option<Ident>,
    pub cfgs: Vec<Attribute>,
    pub fields: Vec<Field>,
}

pub struct Field {
    pub member: Member,
    pub ty: Type,
    pub cfgs: Vec<Attribute>,
    /// Whether it is marked `#[device_value(pod)]`.
    pub pod: bool,
}

/// Removes the `#[device_value(..)]` attributes, and returns their contents.
pub fn take_options(attributes: &mut Vec<Attribute>, report: &mut Report) -> TokenStream {
    let ours = attributes.extract_if(.., |attribute| attribute.path().is_ident("device_value"));
    let lists = ours.filter_map(|attribute| {
        report.keep(attribute.meta.require_list().map(|list| list.tokens.clone()))
    });
    quote!(#(#lists),*)
}

fn cfgs(attributes: &[Attribute]) -> Vec<Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("cfg")).cloned().collect()
}

impl Data {
    /// Takes the helper attributes out of `input`.
    pub fn parse(input: &mut DeriveInput, report: &mut Report) -> Self {
        for lifetime in input.generics.lifetimes() {
            report.error(
                lifetime,
                "device data cannot borrow; own the value, or use a `Buffer` or a `DeviceArc`",
            );
        }
        let variants = match &mut input.data {
            syn::Data::Struct(it) => vec![Variant {
                name: None,
                cfgs: Vec::new(),
                fields: fields(&mut it.fields, report),
            }],
            syn::Data::Enum(it) => it
                .variants
                .iter_mut()
                .map(|it| Variant {
                    name: Some(it.ident.clone()),
                    cfgs: cfgs(&it.attrs),
                    fields: fields(&mut it.fields, report),
                })
                .collect(),
            syn::Data::Union(it) => {
                report.error(it.union_token, "a union cannot be device data; use an enum");
                Vec::new()
            }
        };
        let allow_deprecated = allow_deprecated(&*input);
        Self {
            name: input.ident.clone(),
            generics: input.generics.clone(),
            variants,
            allow_deprecated,
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.variants.iter().flat_map(|variant| &variant.fields)
    }

    /// A block with `statement` for each field, under that field's `cfg`s.
    pub fn for_each_field(&self, statement: impl Fn(&Field) -> TokenStream) -> TokenStream {
        let variants = self.variants.iter().map(|Variant { cfgs, fields, .. }| {
            let fields = fields.iter().map(|field| {
                let (cfgs, statement) = (&field.cfgs, statement(field));
                quote!(#(#cfgs)* { #statement })
            });
            quote!(#(#cfgs)* { #(#fields)* })
        });
        quote!(#(#variants)*)
    }

    /// The constant that says whether any field has atomics. Naming each field's
    /// check makes rustc test its bound.
    pub fn atomic(&self, root: &Path, check: impl Fn(&Field) -> &'static str) -> TokenStream {
        let atomic = Ident::new("atomic", proc_macro2::Span::mixed_site());
        let fields = self.for_each_field(|field| {
            let (ty, span) = (&field.ty, field.ty.span());
            let (root, check) = (located_at(root, span), Ident::new(check(field), span));
            quote_spanned!(span=> #atomic |= #root::__private::#check::<#ty>();)
        });
        quote!({
            let mut #atomic = false;
            // Without fields, nothing else would need the `mut`.
            #atomic |= false;
            #fields
            #atomic
        })
    }
}

impl Field {
    /// The runtime's check for this field, if it is plain data.
    pub fn plain_check(&self) -> &'static str {
        if self.pod { "pod_field" } else { "plain_field" }
    }
}

fn fields(fields: &mut syn::Fields, report: &mut Report) -> Vec<Field> {
    let members: Vec<_> = fields.members().collect();
    let parse = |(field, member): (&mut syn::Field, Member)| {
        let options = take_options(&mut field.attrs, report);
        let pod = !options.is_empty();
        if pod && options.to_string() != "pod" {
            report.error(options, "unknown option; a field takes `pod`");
        }
        Field { member, ty: field.ty.clone(), cfgs: cfgs(&field.attrs), pod }
    };
    fields.iter_mut().zip(members).map(parse).collect()
}
