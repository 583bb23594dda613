//! Adds to a model's text what the native driver needs, and moves none of its lines.

use anyhow::{Result, anyhow};
use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{Item, ext::IdentExt};

use super::roles::{Argument, Part, Roles};

/// The function that hands the model to the driver.
pub const ENTRY: &str = "native_entry";

pub struct Harness {
    pub text: String,
    /// The model says `crate::`, so it cannot be a module of a larger build.
    pub needs_root: bool,
}

impl Harness {
    pub fn new(source: &str) -> Result<Self> {
        let file: syn::File = crate::syntax::parse(source)
            .map_err(|error| anyhow!("line {}: {error}", error.span().start().line))?;
        let tokens = file.to_token_stream().to_string();
        let entry = entry(&Roles::find(&file)?, &tokens);

        // Only a type's own module sees its private fields, so the impls go before that module's last brace.
        let mut additions = Vec::new();
        let top = describe_types(&file.items, &mut additions);
        let mut text = format!("{source}\n{top}\n{entry}\n");
        for (offset, addition) in additions.iter().rev() {
            text.insert_str(*offset, &addition.to_string());
        }
        Ok(Self { text, needs_root: tokens.contains("crate ::") })
    }
}

pub fn main(entries: &[String]) -> String {
    format!("fn main() -> ::std::process::ExitCode {{ ::native_driver::main(&[{}]) }}", entries.join(", "))
}

/// Gives the impls for this module's types, and adds those of inner modules to `additions`, by rising offset.
fn describe_types(items: &[Item], additions: &mut Vec<(usize, TokenStream)>) -> TokenStream {
    let mut impls = TokenStream::new();
    for item in items {
        match item {
            Item::Struct(item) if item.generics.lifetimes().next().is_none() => {
                let (name, members) = (head(&item.ident, &item.generics), item.fields.members());
                let types = item.fields.iter().map(|field| &field.ty);
                impls.extend(quote!(::native_driver::structure!(#name { #(#members: #types,)* });));
            }
            Item::Enum(item) if item.generics.lifetimes().next().is_none() && !item.variants.is_empty() => {
                let name = head(&item.ident, &item.generics);
                let variants = item.variants.iter().enumerate().map(|(number, variant)| {
                    let (number, name) = (Literal::usize_unsuffixed(number), &variant.ident);
                    let members = variant.fields.members();
                    let bindings = (0..variant.fields.len()).map(|index| format_ident!("native_{index}"));
                    let types = variant.fields.iter().map(|field| &field.ty);
                    quote!(#number #name { #(#members #bindings: #types,)* })
                });
                impls.extend(quote!(::native_driver::enumeration!(#name { #(#variants)* });));
            }
            Item::Mod(syn::ItemMod { content: Some((brace, items)), .. }) => {
                let inner = describe_types(items, additions);
                additions.push((brace.span.close().byte_range().start, inner));
            }
            _ => {}
        }
    }
    impls
}

/// A type as the driver's macros take it.
fn head(name: &syn::Ident, generics: &syn::Generics) -> TokenStream {
    let (parameters, arguments, clause) = generics.split_for_impl();
    let bounds = clause.into_iter().flat_map(|clause| &clause.predicates);
    quote!([#parameters] [#(#bounds,)*] #name #arguments)
}

fn entry(roles: &Roles, tokens: &str) -> TokenStream {
    let init = roles.init.as_ref();
    let takes_site = roles.any_takes(Argument::Site);
    let has_shared =
        takes_site || roles.any_takes(Argument::Shared) || init.is_some_and(|init| init.gives_shared);
    let has_parameters = roles.has_derive
        || roles.any_takes(Argument::Parameters)
        || init.is_some_and(|init| init.takes_parameters);
    let any_rank = !(takes_site || init.is_some() || roles.has_shape || roles.has_edges);

    let inferred = |named: bool| if named { quote!(_) } else { quote!(()) };
    let (shared, parameters) = (inferred(has_shared), inferred(has_parameters));
    let totals = inferred(roles.any_takes(Argument::Totals));
    let report =
        (roles.any_takes(Argument::Totals) || roles.parts.iter().any(|part| part.is_control)).then(|| {
            quote!(model.report = ::native_driver::Maybe::Some(|parameters, totals, table| {
            ::native_driver::push_global(parameters, "@param.", "params", table);
            ::native_driver::push_global(totals, "@total.", "total", table);
        });)
        });
    let dimensions = if any_rank { quote!(1) } else { quote!(_) };
    let shape = roles.has_shape.then(|| quote!(model.shape(self::SHAPE);));
    let edges = roles.has_edges.then(|| quote!(model.edges = self::EDGES;));
    let derive = roles.has_derive.then(|| quote!(model.derive = self::derive;));
    let init = init.map(|init| {
        let parameters = init.takes_parameters.then(|| quote!(parameters));
        let mut first = quote!(self::init(place, #parameters));
        if !init.gives_shared {
            first = quote!((#first, ::native_driver::Data::zero()));
        }
        quote!(model.init = ::native_driver::Maybe::Some(|place, parameters| #first);)
    });
    let phases = roles.parts.iter().map(|phase| enrol(phase, tokens));
    let entry = format_ident!("{ENTRY}");
    quote! {
        pub fn #entry() -> ::native_driver::Entry {
            let mut model = ::native_driver::Model::<_, #shared, #parameters, #totals, #dimensions>::new(#any_rank);
            #shape #edges #derive #init #(#phases)* #report
            model.finish()
        }
    }
}

fn enrol(Part { name, is_control, arguments }: &Part, tokens: &str) -> TokenStream {
    let takes_site = arguments.contains(&Argument::Site);
    // A snapshot is taken only if the model names a method that reads it.
    let reads = |method: &str| takes_site && tokens.contains(method);
    let (kinds, shared) = (reads("near_kind"), reads("near") || reads("element"));
    let arguments = arguments.iter().map(|argument| match argument {
        Argument::Shared => quote!(shared),
        Argument::Site => quote!(site),
        Argument::Parameters => quote!(parameters),
        Argument::Totals => quote!(totals),
    });
    let text = name.unraw().to_string();
    if *is_control {
        let call = quote!(self::#name(#(#arguments),*));
        return quote!(model.control(#text, |parameters, totals| ::native_driver::Outcome::is_stop(&#call)););
    }
    quote! {
        model.phase::<#takes_site, #kinds, #shared>(
            #text,
            |kind, shared, site, parameters, totals| self::#name(kind, #(#arguments),*),
        );
    }
}
