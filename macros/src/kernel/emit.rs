//! A kernel's launcher. It holds the user's function, and a type that tells the
//! runtime how to call that for one item.

use super::model::{Kernel, Parameter, Role};
use crate::options::Options;
use crate::syntax::{arguments, located_at, mentions, parameters, peel, predicates};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Ident, Lifetime, Path, Type};

/// One parameter's part of each generated item.
struct Pieces {
    /// In the user's function.
    body: TokenStream,
    /// In the launcher's signature.
    input: TokenStream,
    argument: TokenStream,
    wire: TokenStream,
    /// The generic parameter that `wire` needs.
    wire_parameter: TokenStream,
    /// A bound that the items around the user's function take for granted, so
    /// that they do not each repeat its error.
    assumed: TokenStream,
}

pub fn launcher(kernel: &Kernel, options: &Options) -> TokenStream {
    let Kernel { function, generics, .. } = kernel;
    let (root, private) = (&options.root, {
        let root = &options.root;
        quote!(#root::__private)
    });
    let (visibility, name, unsafety, block) =
        (&function.vis, &function.sig.ident, &function.sig.unsafety, &function.block);
    let (own_parameters, own_arguments, bounds) =
        (parameters(generics), arguments(generics), predicates(generics));
    let [queue, extent, index, items] =
        ["queue", "extent", "index", "items"].map(|name| Ident::new(name, Span::mixed_site()));
    let (text, fast_math) = (name.unraw().to_string(), options.has("fast_math"));
    let max_registers = options.max_registers;

    let index_type = kernel.parameters.iter().find(|it| it.role == Role::Index).map(|it| &it.ty);
    let (index_bound, index_parameter, index_type) = match index_type {
        Some(ty) => (quote!(<Index = #ty>), quote!(), quote!(#ty)),
        None => (quote!(), quote!(__Index,), quote!(__Index)),
    };
    let (has_team, team) = (kernel.has_team(), Ident::new("team", Span::mixed_site()));
    let extent_type = quote!(impl #root::Extent #index_bound);
    let (extent_type, body_trait, launch, team_input) = match has_team {
        true => (
            quote!(#root::team::League<#extent_type>),
            quote!(TeamBody),
            quote!(launch_teams),
            quote!(#team: &mut #root::team::Team<'_>,),
        ),
        false => (extent_type, quote!(Body), quote!(launch), quote!()),
    };
    let item_type = if has_team { quote!(TeamWire > ::Shared) } else { quote!(Wire > ::Item) };
    let (mut body_inputs, mut inputs, mut call, mut wire_parameters, mut brands) =
        (vec![], vec![], vec![], vec![], vec![]);
    let (mut argument_list, mut wire_list, mut item_list) =
        (quote!(()), quote!(#private::Value<()>), quote!(()));
    let mut outer_bounds = bounds.clone();
    for (number, parameter) in kernel.parameters.iter().enumerate() {
        let item = format_ident!("item_{number}", span = Span::mixed_site());
        let pieces = pieces(kernel, parameter, number, root, &mut brands);
        let Parameter { attributes, pattern, .. } = parameter;
        let body = pieces.body;
        body_inputs.push(quote!(#(#attributes)* #pattern: #body));
        if matches!(parameter.role, Role::Index | Role::Team) {
            let name = if parameter.role == Role::Team { &team } else { &index };
            call.push(name.clone());
            continue;
        }
        let Pieces { input, argument, wire, wire_parameter, assumed, .. } = pieces;
        outer_bounds.extend(assumed);
        (argument_list, wire_list, item_list) = (
            quote!((#argument_list, #argument)),
            quote!((#wire_list, #wire)),
            quote!((#item_list, #item)),
        );
        inputs.push(input);
        wire_parameters.push(wire_parameter);
        call.push(item);
    }

    brands.extend(has_team.then(|| Lifetime::new("'__team", Span::call_site())));

    let (outer, inner) = split_attributes(&function.attrs);
    let own_lifetimes = &function.sig.generics.params;
    let own_lifetimes = own_lifetimes.iter();
    let types: Vec<_> = generics.type_params().map(|it| &it.ident).collect();
    let consts = generics
        .const_params()
        .map(|it| (&it.ident, &it.ty))
        .map(|(name, ty)| quote!(const #name: #ty));
    let (consts, const_names): (Vec<_>, Vec<_>) =
        (consts.collect(), generics.const_params().map(|it| &it.ident).collect());
    let marker = quote!(__Kernel<#(#types,)* #(#const_names,)*>);
    let inline = (!inner.iter().any(|it| it.path().is_ident("inline"))).then(|| quote!(#[inline]));
    let run = quote!(__body::<#own_arguments>(#(#call),*));
    // SAFETY: the launcher of an unsafe kernel is unsafe too.
    let run = if unsafety.is_some() { quote!(unsafe { #run }) } else { run };

    quote! {
        #(#outer)*
        #[track_caller]
        #[allow(clippy::too_many_arguments, clippy::multiple_bound_locations, clippy::trait_duplication_in_bounds, clippy::used_underscore_binding)]
        #visibility #unsafety fn #name<#own_parameters>(
            #queue: &#root::Queue,
            #extent: #extent_type,
            #(#inputs),*
        ) -> #root::Result<()>
        where #outer_bounds
        {
            #inline
            #(#inner)*
            #unsafety fn __body<#(#own_lifetimes,)* #(#brands,)* #own_parameters>(#(#body_inputs),*) where #bounds #block

            struct __Kernel<#(#types: ?::core::marker::Sized,)* #(#consts,)*>(
                ::core::marker::PhantomData<fn(#(*const #types),*)>,
            );

            impl<#own_parameters #index_parameter #(#wire_parameters)*> #private::#body_trait<#index_type, #wire_list> for #marker
            where #outer_bounds
            {
                const NAME: &'static ::core::primitive::str = #text;
                const FAST_MATH: ::core::primitive::bool = #fast_math;
                const MAX_REGISTERS: ::core::primitive::u32 = #max_registers;

                #[inline(always)]
                fn run(&self, #team_input #index: #index_type, #items: <#wire_list as #private::#item_type<'_>) {
                    let #item_list = #items;
                    #run
                }
            }

            let #items: #marker = __Kernel(::core::marker::PhantomData);
            #private::#launch(#queue, #text, #items, #extent, #argument_list)
        }
    }
}

/// The attributes for the launcher, and those for the user's function. A lint
/// level on the launcher covers both.
fn split_attributes(attributes: &[Attribute]) -> (Vec<&Attribute>, Vec<&Attribute>) {
    let attributes = attributes.iter().filter(|it| !it.path().is_ident("track_caller"));
    let outer = |it: &&Attribute| !["inline", "cold"].iter().any(|name| it.path().is_ident(name));
    attributes.partition(outer)
}

fn pieces(
    kernel: &Kernel,
    parameter: &Parameter,
    number: usize,
    root: &Path,
    brands: &mut Vec<Lifetime>,
) -> Pieces {
    let (ty, span) = (&parameter.ty, parameter.ty.span());
    let root = located_at(root, span);
    let private = quote_spanned!(span=> #root::__private);
    let name = parameter
        .name()
        .cloned()
        .unwrap_or_else(|| format_ident!("argument_{number}", span = Span::mixed_site()));
    let text = parameter
        .name()
        .map_or_else(|| format!("parameter {}", number + 1), |name| name.unraw().to_string());
    let locate = format_ident!("__Wire{number}", span = Span::call_site().located_at(span));

    // Only a named type can differ between its owner's side and the kernel's.
    let is_same = parameter.is_open(&kernel.generics)
        || parameter.is_generic_data(&kernel.generics)
        || parameter.role == Role::EachValue
        || matches!(peel(ty), Type::Slice(_) | Type::TraitObject(_));
    let seen = if is_same {
        quote_spanned!(span=> #ty)
    } else {
        quote_spanned!(span=> <#ty as #root::Object>::Seen<'static>)
    };
    let (body, input, argument, wire, target) = match parameter.role {
        Role::Index | Role::Team => {
            (quote_spanned!(span=> #ty), quote!(), quote!(), quote!(), None)
        }
        Role::Value => (
            quote_spanned!(span=> #ty),
            quote_spanned!(span=> #ty),
            quote_spanned!(span=> #root::argument::value::<#ty>(#name)),
            quote_spanned!(span=> #private::Value<#ty>),
            None,
        ),
        Role::Shared => (
            quote_spanned!(span=> &#seen),
            quote_spanned!(span=> &impl #root::argument::Lend<Target = #seen>),
            quote_spanned!(span=> #name),
            quote_spanned!(span=> #private::Ref<#locate>),
            Some(&seen),
        ),
        Role::EachValue => (
            quote_spanned!(span=> #ty),
            quote_spanned!(span=> &impl #root::argument::LendEach<Element = #seen>),
            quote_spanned!(span=> #private::EachCopied(#name, #text)),
            quote_spanned!(span=> #private::Copied<#locate>),
            Some(&seen),
        ),
        Role::EachShared => (
            quote_spanned!(span=> &#seen),
            quote_spanned!(span=> &impl #root::argument::LendEach<Element = #seen>),
            quote_spanned!(span=> #private::EachRef(#name, #text)),
            quote_spanned!(span=> #private::Ref<#locate>),
            Some(&seen),
        ),
        Role::EachMutable => {
            // A lifetime of its own keeps this argument's handles out of the others.
            let brand = Lifetime::new(&format!("'__brand{number}"), Span::call_site());
            let exclusive = quote_spanned!(span=> <#ty as #root::Object>::Exclusive<#brand>);
            // Behind a reference, a trait object has that reference's lifetime already.
            let is_same = is_same
                && (parameter.team_mut.is_none() || !matches!(peel(ty), Type::TraitObject(_)));
            brands.extend((!is_same).then_some(brand));
            let target = if is_same { quote_spanned!(span=> #ty) } else { exclusive };
            (
                match &parameter.team_mut {
                    Some(team_mut) => quote_spanned!(span=> #team_mut<'__team, #target>),
                    None => quote_spanned!(span=> &mut #target),
                },
                quote_spanned!(span=> &mut impl #root::argument::LendEachMut<Element = #seen>),
                quote_spanned!(span=> #private::EachMut(#name, #text)),
                quote_spanned!(span=> #private::Mut<#locate>),
                Some(&seen),
            )
        }
    };
    let wire_parameter =
        target.map(|target| quote_spanned!(span=> #locate: #private::Locate<Target = #target>,));
    // With a lifetime, a bound that is false is no error. On a generic type, it would hide
    // the impl's associated types.
    let is_generic = kernel.generics.type_params().any(|it| mentions(ty, &it.ident))
        || kernel.generics.const_params().any(|it| mentions(ty, &it.ident));
    let any = Lifetime::new("'__any", Span::call_site().located_at(span));
    let assumed =
        (!is_same && !is_generic && matches!(parameter.role, Role::Shared | Role::EachShared))
            .then(|| quote_spanned!(span=> for<#any> #ty: #root::Object,));
    // The launcher repeats the parameter's name, and with it any lint about that.
    let is_lint_level =
        |it: &&Attribute| it.path().is_ident("allow") || it.path().is_ident("expect");
    let levels = parameter.attributes.iter().filter(is_lint_level);
    let allowed = levels.filter_map(|it| it.meta.require_list().ok()).map(|it| &it.tokens);
    Pieces {
        assumed: assumed.unwrap_or_default(),
        body,
        input: quote_spanned!(span=> #(#[allow(#allowed)])* #name: #input),
        argument,
        wire,
        wire_parameter: wire_parameter.unwrap_or_default(),
    }
}

/// A launcher that takes anything, so that a mistake in a kernel is no error at
/// its calls too.
pub fn stand_in(kernel: &Kernel, root: &Path) -> TokenStream {
    let (visibility, name) = (&kernel.function.vis, &kernel.function.sig.ident);
    let inputs = kernel.parameters.iter().filter(|it| !matches!(it.role, Role::Index | Role::Team));
    let inputs = inputs.map(|_| quote!(_: impl ::core::marker::Sized));
    let extent = match kernel.has_team() {
        true => quote!(impl ::core::marker::Sized),
        false => quote!(impl #root::Extent),
    };
    quote! {
        #[allow(dead_code)]
        #visibility fn #name(_: &#root::Queue, _: #extent, #(#inputs),*) -> #root::Result<()> {
            ::core::result::Result::Ok(())
        }
    }
}
