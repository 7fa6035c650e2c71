//! One type or schema of the zoo, with its type erased.
//!
//! Every `T` is seen as the JSON that it serializes to, so that one loop can test them all.

use formwork::{Agent, Dialect, Event, Repair, Schema, Tool, WireSchema};
use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub struct Exhibit {
    pub name: String,
    pub schema: Box<dyn Erased>,
    /// A tool named `echo`, whose result is a list that holds its arguments.
    pub echo: Tool,
}

impl Exhibit {
    pub fn of<T: Serialize + DeserializeOwned + JsonSchema + Send + 'static>(name: &str) -> Self {
        let echo = Tool::new("echo", "Echoes.", async |arguments: T| {
            Ok(json!([arguments]))
        });
        Self {
            name: name.into(),
            schema: Box::new(Schema::<T>::of()),
            echo,
        }
    }

    pub fn from_value(name: &str, schema: Value) -> Self {
        let echo = Tool::from_schema(
            "echo",
            "Echoes.",
            schema.clone(),
            async |arguments: Value| Ok(json!([arguments])),
        );
        Self {
            name: name.into(),
            schema: Box::new(Schema::from_value(schema).unwrap()),
            echo,
        }
    }
}

pub type Outcome = Result<(Value, Vec<Repair>), String>;

/// A `Schema<T>` of any `T`.
pub trait Erased {
    fn source(&self) -> &Value;
    fn lowered(&self, dialect: Dialect) -> WireSchema;
    fn response_format(&self) -> Value;
    /// What serde alone makes of a natural value.
    fn by_serde(&self, natural: &Value) -> Option<Value>;
    fn parse(&self, reply: &str) -> Outcome;
    fn run(&self, agent: Agent) -> LocalBoxFuture<'_, Outcome>;
    /// Every partial value, each checked against a copy that is kept from the changes alone.
    fn partials(&self, agent: Agent) -> LocalBoxFuture<'_, Vec<Value>>;
}

impl<T: Serialize + DeserializeOwned + Send + 'static> Erased for Schema<T> {
    fn source(&self) -> &Value {
        self.as_value()
    }

    fn lowered(&self, dialect: Dialect) -> WireSchema {
        Schema::lowered(self, dialect)
    }

    fn response_format(&self) -> Value {
        Schema::response_format(self)
    }

    fn by_serde(&self, natural: &Value) -> Option<Value> {
        T::deserialize(natural).ok().map(|typed| json!(typed))
    }

    fn parse(&self, reply: &str) -> Outcome {
        let parsed = Schema::parse(self, reply).map_err(|problems| problems.to_string())?;
        Ok((json!(parsed.value), parsed.repairs))
    }

    fn run(&self, agent: Agent) -> LocalBoxFuture<'_, Outcome> {
        let run = agent.run_as(self, "Go.");
        Box::pin(async move {
            let answer = run.await.map_err(|error| error.to_string())?;
            Ok((json!(answer.output), answer.repairs))
        })
    }

    fn partials(&self, agent: Agent) -> LocalBoxFuture<'_, Vec<Value>> {
        let mut stream = agent.run_as(self, "Go.").stream();
        Box::pin(async move {
            let mut copy = Value::Null;
            let mut partials = Vec::new();
            while let Some(Ok(event)) = stream.next().await {
                if let Event::Changed(change) = event {
                    assert!(change.apply(&mut copy), "{change:?} has no place in {copy}");
                    assert_eq!(Some(&copy), stream.partial());
                    partials.push(copy.clone());
                }
            }
            partials
        })
    }
}
