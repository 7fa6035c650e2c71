//! A model from a string and the environment.

use super::environment::variable;
use super::{Preset, Provider, misconfigured};
use crate::model::ModelError;

/// The model that `"vendor:name"` names.
///
/// The key is read from `VENDOR_API_KEY`, and `VENDOR_BASE_URL` replaces the vendor's address if it
/// is set. The [`providers`](crate::providers) module lists the vendors. Nothing is sent yet.
///
/// ```
/// use formwork::model::ChatModel;
///
/// let model = formwork::model("ollama:qwen3:8b")?;
/// assert_eq!((model.vendor(), model.name()), ("ollama", "qwen3:8b"));
/// # Ok::<(), formwork::model::ModelError>(())
/// ```
pub fn model(spec: &str) -> Result<Provider, ModelError> {
    let (vendor, name) = spec.split_once(':').ok_or_else(|| {
        let vendors = Preset::known_names();
        misconfigured(format!(
            "name a model as `vendor:name`, where the vendor is one of {vendors}"
        ))
    })?;
    Provider::builder(Preset::named(vendor)?, name).build()
}

/// The [`model()`] that the variable `FORMWORK_MODEL` names.
///
/// ```
/// match formwork::model_from_env() {
///     Ok(model) => println!("using {model:?}"),
///     Err(error) => eprintln!("{error}"),
/// }
/// ```
pub fn model_from_env() -> Result<Provider, ModelError> {
    match variable("FORMWORK_MODEL") {
        Some(spec) => model(&spec),
        None => Err(misconfigured(
            "no model is named: set FORMWORK_MODEL to `vendor:name`",
        )),
    }
}
