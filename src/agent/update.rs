//! [`Agent::update`]: a run that asks only for the changes to a record.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Agent, Run, WithDeps};
use crate::json::round_trip::to_faithful_json;
use crate::schema::Schema;

impl Agent {
    /// Changes a record as the prompt asks. Fields that the model does not name cannot change.
    ///
    /// The model is shown the record, and replies with changes alone. The whole result must pass
    /// the schema and the validators, and [`Answer::changes`](crate::Answer::changes) lists what
    /// was changed. The record travels through JSON, so a field with `#[serde(skip)]` comes back as
    /// its default. A record that JSON cannot hold, as with `Some(f64::INFINITY)`, gives `CONFIG`.
    ///
    /// ```
    /// use formwork::{Agent, MockModel};
    /// use serde_json::json;
    ///
    /// #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
    /// struct Booking {
    ///     name: String,
    ///     guests: u32,
    /// }
    ///
    /// # #[tokio::main] async fn main() -> Result<(), formwork::StructuredError> {
    /// let agent = Agent::new(MockModel::new().answer(json!({"changes": [{"guests": 7}]})));
    /// let booking = Booking { name: "Okafor".into(), guests: 6 };
    ///
    /// let answer = agent.update(&booking, "Make it seven, not six.").await?;
    /// assert_eq!((answer.output.name.as_str(), answer.output.guests), ("Okafor", 7));
    /// assert_eq!(answer.changes[0].path.to_string(), "guests");
    /// # Ok(()) }
    /// ```
    pub fn update<T>(&self, record: &T, prompt: impl Into<String>) -> Run<T>
    where
        T: Serialize + DeserializeOwned + JsonSchema + Send + 'static,
    {
        self.with(()).update(record, prompt)
    }

    /// Changes a record of this schema, which may be known only at run time.
    pub fn update_as<T>(&self, schema: &Schema<T>, record: &T, prompt: impl Into<String>) -> Run<T>
    where
        T: Serialize + DeserializeOwned + Send + 'static,
    {
        self.with(()).update_as(schema, record, prompt)
    }
}

impl<D: Send + Sync + 'static> WithDeps<D> {
    /// As [`Agent::update`].
    pub fn update<T>(self, record: &T, prompt: impl Into<String>) -> Run<T, D>
    where
        T: Serialize + DeserializeOwned + JsonSchema + Send + 'static,
    {
        self.update_as(&Schema::of(), record, prompt)
    }

    /// As [`Agent::update_as`].
    pub fn update_as<T>(
        self,
        schema: &Schema<T>,
        record: &T,
        prompt: impl Into<String>,
    ) -> Run<T, D>
    where
        T: Serialize + DeserializeOwned + Send + 'static,
    {
        let mut run = self.run_as(schema, prompt);
        match to_faithful_json(record).filter(|_| !run.has_unwritten_field()) {
            Some(json) => run.start.record = Some(json),
            None => {
                let mistake = "the record to update cannot be written as JSON and read back as it \
                               is; look for a NaN, an infinity, a `Some(None)` or `skip_serializing`";
                run.start.mistake = Some(mistake.into());
            }
        }
        run
    }
}
