//! The marks that tie a value to the prompt.

use crate::schema::shape::MARK_KEYWORD;

/// Marks a value that must stand in the prompt. On a struct, list or map, it marks all the free
/// strings and numbers inside: not enums, booleans, dates or a map's keys.
///
/// A value with no place is corrected like any other problem, and [`Answer::evidence`](crate::Answer)
/// says where the rest stand. In a schema that is built at run time, write `"x-source": "quoted"`.
///
/// ```
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Invoice {
///     #[schemars(transform = formwork::quoted)]
///     vendor: String,
///     summary: String,
/// }
/// ```
pub fn quoted(schema: &mut schemars::Schema) {
    schema.insert(MARK_KEYWORD.into(), "quoted".into());
}

/// Marks a value of any type that the model must support with a quote from the prompt.
///
/// Your type gets only the value, and [`Answer::evidence`](crate::Answer) the quote's place. In a
/// schema that is built at run time, write `"x-source": "cited"`.
///
/// ```
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Invoice {
///     #[schemars(transform = formwork::cited)]
///     overdue: bool,
/// }
/// ```
pub fn cited(schema: &mut schemars::Schema) {
    schema.insert(MARK_KEYWORD.into(), "cited".into());
}
