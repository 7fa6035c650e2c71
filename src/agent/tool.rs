//! Functions that the model may call.

use std::fmt;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{self, BoxFuture};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::context::SendFn;
use super::{Context, Rejection, Retry, wording};
use crate::schema::{Asked, Compiled, Sent};

/// Checks the arguments, and calls the user's function.
type Call<D> = dyn for<'a> Fn(&'a Context<D>, &'a str, Asked<'a>) -> BoxFuture<'a, Result<String, Rejection>>
    + Send
    + Sync;

/// A function that the model may call before it answers.
///
/// Its arguments are repaired and checked as an answer is, and bad ones go back to the model without
/// reaching it. The model is sent a `String` result as it is, and any other as JSON.
///
/// ```
/// use formwork::{Agent, Context, MockModel, Tool};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Query {
///     /// The product's code.
///     sku: String,
/// }
///
/// struct Shop {
///     stock: u32,
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), formwork::StructuredError> {
/// # let model = MockModel::new().tool_call("stock", serde_json::json!({"sku": "A1"})).answer(true);
/// let agent = Agent::new(model)
///     .needs::<Shop>()
///     .tool(Tool::new("price", "A product's price.", async |query: Query| Ok(query.sku.len() * 10)))
///     .tool(Tool::new("stock", "How many are left.", async |cx: &Context<Shop>, _: Query| Ok(cx.deps.stock)));
///
/// let answer = agent.with(Shop { stock: 4 }).run::<bool>("Is A1 in stock?").await?;
/// assert_eq!(answer.messages[2].text(), "4");
/// # Ok(()) }
/// ```
pub struct Tool<D = ()> {
    pub(super) name: Arc<str>,
    pub(super) description: Arc<str>,
    pub(super) parameters: Arc<Compiled>,
    pub(super) call: Arc<Call<D>>,
}

impl<D: Send + Sync + 'static> Tool<D> {
    /// A tool whose arguments are an `A`. One that takes none has `()` for its `A`.
    pub fn new<A, M>(
        name: impl Into<String>,
        description: impl Into<String>,
        function: impl ToolFn<D, A, M>,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + Send + 'static,
    {
        Self::checking(
            name.into(),
            description.into(),
            Compiled::of::<A>(),
            function,
        )
    }

    /// A tool whose arguments follow a JSON Schema that is known only at run time.
    pub fn from_schema<M>(
        name: impl Into<String>,
        description: impl Into<String>,
        parameters: Value,
        function: impl ToolFn<D, Value, M>,
    ) -> Self {
        Self::checking(
            name.into(),
            description.into(),
            Arc::new(Compiled::new(parameters, false)),
            function,
        )
    }

    fn checking<A, M>(
        name: String,
        description: String,
        schema: Arc<Compiled>,
        function: impl ToolFn<D, A, M>,
    ) -> Self
    where
        A: DeserializeOwned,
    {
        let no_parameters = || Arc::new(Compiled::new(json!({"type": "object"}), true));
        let parameters = if schema.is_unit() {
            no_parameters()
        } else {
            schema.clone()
        };
        Self::calling(
            name.into(),
            description.into(),
            parameters,
            move |context, arguments, asked| {
                let checked = match arguments.trim() {
                    _ if schema.is_unit() => schema.check(
                        "null",
                        Asked {
                            sent: Sent::Natural,
                            ..asked
                        },
                    ),
                    "" => schema.check("{}", asked),
                    _ => schema.check(arguments, asked),
                };
                match checked {
                    Ok(checked) => {
                        super::trace::repaired(&checked.repairs);
                        function.clone().call(context, checked.value)
                    }
                    Err(problems) => {
                        let feedback =
                            wording::invalid_arguments(asked.name.unwrap_or_default(), &problems);
                        future::err(Retry::new(feedback).into()).boxed()
                    }
                }
            },
        )
    }

    fn calling<F>(name: Arc<str>, description: Arc<str>, parameters: Arc<Compiled>, call: F) -> Self
    where
        F: for<'a> Fn(
                &'a Context<D>,
                &'a str,
                Asked<'a>,
            ) -> BoxFuture<'a, Result<String, Rejection>>
            + Send
            + Sync
            + 'static,
    {
        Self {
            name,
            description,
            parameters,
            call: Arc::new(call),
        }
    }

    pub(super) fn mistake(&self) -> Option<String> {
        let bad_schema = || {
            self.parameters
                .error()
                .map(|error| format!("the tool {:?} has an {error}", self.name))
        };
        name_mistake("tool", &self.name).or_else(bad_schema)
    }
}

impl Tool {
    pub(super) fn ignoring_deps<D: Send + Sync + 'static>(&self) -> Tool<D> {
        let Self {
            name,
            description,
            parameters,
            call,
        } = self.clone();
        Tool::calling(
            name,
            description,
            parameters,
            move |context, arguments, asked| {
                let (call, context) = (call.clone(), context.without_deps());
                async move { call(&context, arguments, asked).await }.boxed()
            },
        )
    }
}

/// Names must suit every vendor, so that changing the model never breaks them.
pub(super) fn name_mistake(what: &str, name: &str) -> Option<String> {
    let is_portable = name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
    let rule = "must be 1 to 64 ASCII letters, digits, `_` or `-`, and begin with a letter or `_`";
    (!is_portable).then(|| format!("the {what} name {name:?} {rule}"))
}

impl<D> Clone for Tool<D> {
    fn clone(&self) -> Self {
        let Self {
            name,
            description,
            parameters,
            call,
        } = self;
        Self {
            name: name.clone(),
            description: description.clone(),
            parameters: parameters.clone(),
            call: call.clone(),
        }
    }
}

impl<D> fmt::Debug for Tool<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tool").field(&self.name).finish()
    }
}

/// An async function of `A`, or of `&Context<D>` and `A`, that returns `Result<impl Serialize, Rejection>`.
///
/// It is cloned for each call, so share what it captures through an `Arc`. `M` only tells the two
/// forms apart, and is always inferred.
#[diagnostic::on_unimplemented(
    message = "this cannot be a tool",
    label = "expected `async |args: Args| Ok(..)` or `async |cx: &Context<Deps>, args: Args| Ok(..)`",
    note = "write out the type of each argument; a tool that takes none has `async |(): ()|`",
    note = "it must return `Result<impl Serialize, Rejection>`",
    note = "what it captures must be `Clone + Send + Sync` and is not to be mutated, and its future must be `Send`"
)]
pub trait ToolFn<D, A, M>: Clone + Send + Sync + 'static {
    #[doc(hidden)]
    fn call(self, context: &Context<D>, arguments: A) -> BoxFuture<'_, Result<String, Rejection>>;
}

#[diagnostic::do_not_recommend]
impl<D, A, R, F, Fut> ToolFn<D, A, (R,)> for F
where
    F: AsyncFn(A) -> Result<R, Rejection> + FnOnce(A) -> Fut + Clone + Send + Sync + 'static,
    Fut: Future<Output = Result<R, Rejection>> + Send + 'static,
    R: Serialize + 'static,
{
    fn call(self, _: &Context<D>, arguments: A) -> BoxFuture<'_, Result<String, Rejection>> {
        start(self, arguments).map(result_text).boxed()
    }
}

#[diagnostic::do_not_recommend]
impl<D: 'static, A: 'static, R, F> ToolFn<D, A, (Context<D>, R)> for F
where
    F: AsyncFn(&Context<D>, A) -> Result<R, Rejection> + Clone + Send + Sync + 'static,
    F: for<'a> SendFn<'a, D, A, Result<R, Rejection>>,
    R: Serialize + 'static,
{
    fn call(self, context: &Context<D>, arguments: A) -> BoxFuture<'_, Result<String, Rejection>> {
        self.start(context, arguments).map(result_text).boxed()
    }
}

/// Calls by value, since the future of a call by reference is not known to be `Send`.
fn start<A, Fut>(function: impl FnOnce(A) -> Fut, arguments: A) -> Fut {
    function(arguments)
}

fn result_text(result: Result<impl Serialize, Rejection>) -> Result<String, Rejection> {
    let json = serde_json::to_string(&result?)?;
    Ok(if json.starts_with('"') {
        serde_json::from_str(&json)?
    } else {
        json
    })
}
