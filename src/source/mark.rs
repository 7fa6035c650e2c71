//! The marks that tie a value to the prompt.

use crate::schema::shape::MARK_KEYWORD;

/// Marks a value that must appear in the prompt. On a struct, list or map, it marks every string
/// and number inside, except enums, booleans, dates and a map's keys.
///
/// A value that is not found gets a correction, and [`Answer::evidence`](crate::Answer) has the
/// spans of the rest. In a schema that is built at run time, write `"x-source": "quoted"`.
/// A run with marks needs the `evidence` feature, which is on by default.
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
/// Your type gets only the value, and [`Answer::evidence`](crate::Answer) the quote's span. In a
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
