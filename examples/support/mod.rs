//! What the examples share: a real model if one is named, and otherwise a scripted one.

use std::sync::Arc;

use formwork::MockModel;
use formwork::model::{ChatModel, ModelError};

/// The model that `FORMWORK_MODEL` names, or else the mock.
pub fn model_or(mock: MockModel) -> Result<Arc<dyn ChatModel>, ModelError> {
    if std::env::var_os("FORMWORK_MODEL").is_some_and(|spec| !spec.is_empty()) {
        return Ok(Arc::new(formwork::model_from_env()?));
    }
    eprintln!("FORMWORK_MODEL is not set, so a scripted mock stands in for the model.\n");
    Ok(Arc::new(mock))
}
