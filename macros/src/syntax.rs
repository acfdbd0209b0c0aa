//! Questions and rewrites about types and generics that several macros share.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit::{self, Visit};
use syn::{GenericParam, Generics, Type, TypeParamBound, WherePredicate};

/// `ty` without parentheses, visible or left by a declarative macro.
pub fn peel(ty: &Type) -> &Type {
    match ty {
        Type::Paren(inner) => peel(&inner.elem),
        Type::Group(inner) => peel(&inner.elem),
        other => other,
    }
}

/// Whether `ty` is just the name `ident`.
pub fn is_ident(ty: &Type, ident: &Ident) -> bool {
    matches!(peel(ty), Type::Path(path) if path.qself.is_none() && path.path.is_ident(ident))
}

/// Whether `bound` is a trait whose last name is one of `names`. A path that starts
/// with `self` is the user's own trait of that name.
pub fn names_trait(bound: &TypeParamBound, names: &[&str]) -> bool {
    let TypeParamBound::Trait(bound) = bound else { return false };
    matches!(bound.modifier, syn::TraitBoundModifier::None)
        && bound.path.segments.first().is_some_and(|first| first.ident != "self")
        && bound
            .path
            .segments
            .last()
            .is_some_and(|last| names.iter().any(|name| last.ident == name))
}

/// `tokens`, with `with` wherever the name `ident` stands by itself.
pub fn substitute(tokens: impl ToTokens, ident: &Ident, with: &TokenStream) -> TokenStream {
    let mut output = TokenStream::new();
    let mut joined = [' '; 2];
    for token in tokens.into_token_stream() {
        let is_qualified = joined == [':', ':'] || joined[1] == '\'';
        joined =
            [joined[1], if let TokenTree::Punct(mark) = &token { mark.as_char() } else { ' ' }];
        match token {
            TokenTree::Ident(name) if name == *ident && !is_qualified => {
                output.extend(with.clone())
            }
            TokenTree::Group(group) => {
                let mut inner =
                    Group::new(group.delimiter(), substitute(group.stream(), ident, with));
                inner.set_span(group.span());
                output.extend([TokenTree::Group(inner)]);
            }
            other => output.extend([other]),
        }
    }
    output
}

/// Whether the name `ident` stands by itself anywhere in `tokens`.
pub fn mentions(tokens: impl ToTokens, ident: &Ident) -> bool {
    substitute(&tokens, ident, &TokenStream::new()).to_string()
        != tokens.into_token_stream().to_string()
}

/// Lets generated code name what `item` deprecates, or allows itself to use. Other
/// items get no `allow`, which would be an error under `forbid`.
pub fn allow_deprecated(item: impl ToTokens) -> Option<TokenStream> {
    let word = Ident::new("deprecated", Span::call_site());
    mentions(item, &word).then(|| quote!(#[allow(deprecated)]))
}

/// The parts of `ty` that depend on `parameter`, and that a value of `ty` may hold:
/// the parameter itself, and associated types such as `T::Real`.
pub fn stored_parts(ty: &Type, parameter: &Ident) -> Vec<TokenStream> {
    struct Parts<'a>(Vec<TokenStream>, &'a Ident);
    impl Visit<'_> for Parts<'_> {
        fn visit_type(&mut self, ty: &Type) {
            match ty {
                _ if !mentions(ty, self.1) || is_marker(ty) => {}
                Type::TraitObject(_) => {}
                Type::Macro(_) => self.0.push(self.1.to_token_stream()),
                Type::Path(it) if it.qself.is_some() || it.path.segments[0].ident == *self.1 => {
                    self.0.push(ty.to_token_stream())
                }
                _ => visit::visit_type(self, ty),
            }
        }
    }
    let mut parts = Parts(Vec::new(), parameter);
    parts.visit_type(ty);
    parts.0
}

/// Whether `ty` is a path whose last name is one of `names`.
pub fn names_type(ty: &Type, names: &[&str]) -> bool {
    let Type::Path(ty) = peel(ty) else { return false };
    ty.path.segments.last().is_some_and(|last| names.iter().any(|name| last.ident == name))
}

pub fn is_marker(ty: &Type) -> bool {
    names_type(ty, &["PhantomData"])
}

/// What `parameter` is bounded by, where it is declared and in the `where` clause.
pub fn bounds_of<'a>(
    generics: &'a Generics,
    parameter: &'a Ident,
) -> impl Iterator<Item = &'a TypeParamBound> {
    let declared = generics.type_params().filter(move |it| it.ident == *parameter);
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let later = predicates.filter_map(move |predicate| match predicate {
        WherePredicate::Type(it) if is_ident(&it.bounded_ty, parameter) => Some(&it.bounds),
        _ => None,
    });
    declared.map(|it| &it.bounds).chain(later).flatten()
}

/// `tokens`, reported at `span` in rustc's errors.
pub fn located_at(tokens: impl ToTokens, span: Span) -> TokenStream {
    let relocate = |mut token: TokenTree| {
        token.set_span(token.span().located_at(span));
        token
    };
    tokens.into_token_stream().into_iter().map(relocate).collect()
}

/// The type parameters that are bounded by `Space` or `Readable`.
pub fn space_parameters(generics: &Generics) -> Vec<Ident> {
    let is_space = |bound: &TypeParamBound| names_trait(bound, &["Space", "Readable"]);
    let names = generics.type_params().map(|it| &it.ident);
    names.filter(|name| bounds_of(generics, name).any(is_space)).cloned().collect()
}

/// The parameters for an `impl`, without defaults, each followed by a comma.
pub fn parameters(generics: &Generics) -> TokenStream {
    let without_default = |parameter: &GenericParam| match parameter.clone() {
        GenericParam::Type(it) => {
            syn::TypeParam { eq_token: None, default: None, ..it }.into_token_stream()
        }
        GenericParam::Const(it) => {
            syn::ConstParam { eq_token: None, default: None, ..it }.into_token_stream()
        }
        GenericParam::Lifetime(it) => it.into_token_stream(),
    };
    let parameters = generics.params.iter().map(without_default);
    quote!(#(#parameters,)*)
}

/// The names of the parameters, each followed by a comma.
pub fn arguments(generics: &Generics) -> TokenStream {
    let names = generics.params.iter().map(|parameter| match parameter {
        GenericParam::Type(it) => it.ident.to_token_stream(),
        GenericParam::Const(it) => it.ident.to_token_stream(),
        GenericParam::Lifetime(it) => it.lifetime.to_token_stream(),
    });
    quote!(#(#names,)*)
}

/// The predicates of the `where` clause, each followed by a comma.
pub fn predicates(generics: &Generics) -> TokenStream {
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    quote!(#(#predicates,)*)
}
