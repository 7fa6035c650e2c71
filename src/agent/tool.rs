//! Functions that the model may call.

use std::fmt;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::context::SendFn;
use super::{Context, Rejection};
use crate::json::ExactJson;
use crate::json::Repair;
use crate::model::{Attachment, set_attachments_aside};
use crate::schema::{Asked, Checked, Compiled, Problems, Sent};

/// A function that the model may call before it answers.
///
/// Its arguments are repaired and checked as an answer is, and bad ones go back to the model
/// without reaching it. The model is sent a `String` result as it is, and any other as JSON. Each
/// [`Attachment`] in the result, however deep, is sent as an image or a PDF.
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
    pub(super) definition: Definition,
    pub(super) check: CheckArguments<D>,
}

/// All of a tool but its function.
#[derive(Clone)]
pub(super) struct Definition {
    pub name: Arc<str>,
    pub description: Arc<str>,
    pub parameters: Arc<Compiled>,
    pub needs_approval: bool,
}

pub(super) type CheckArguments<D> =
    Arc<dyn Fn(&str, Asked<'_>) -> Result<CheckedCall<D>, Problems> + Send + Sync>;

/// The user's function, with its typed arguments inside.
pub(super) type StartCall<D> =
    Box<dyn FnOnce(Context<D>) -> BoxFuture<'static, Result<Output, Rejection>> + Send>;

/// A call whose arguments fit.
pub(super) struct CheckedCall<D> {
    pub start: StartCall<D>,
    pub repairs: Vec<Repair>,
    pub json: Option<ExactJson>,
    pub doubt: Option<Problems>,
}

/// What a tool returned, as the model is sent it.
#[derive(Debug)]
pub struct Output {
    pub(super) text: String,
    pub(super) attachments: Vec<Attachment>,
}

impl Output {
    pub(super) fn new(result: &impl Serialize) -> serde_json::Result<Self> {
        let (json, attachments) = set_attachments_aside(|| serde_json::to_string(result));
        let json = json?;
        let text = if json.starts_with('"') {
            serde_json::from_str(&json)?
        } else {
            json
        };
        Ok(Self { text, attachments })
    }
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
        let schema = Compiled::of::<A>();
        Self::with_schema(name.into(), description.into(), schema, function)
    }

    /// A tool whose arguments follow a JSON Schema that is known only at run time.
    pub fn from_schema<M>(
        name: impl Into<String>,
        description: impl Into<String>,
        parameters: Value,
        function: impl ToolFn<D, Value, M>,
    ) -> Self {
        let schema = Arc::new(Compiled::new(parameters, false));
        Self::with_schema(name.into(), description.into(), schema, function)
    }

    /// Makes a run stop before each call of this tool, once the call's arguments have passed.
    ///
    /// The run fails with `PAUSED`, and its error holds a [`Paused`](crate::Paused) to decide on.
    #[must_use]
    pub fn needs_approval(mut self) -> Self {
        self.definition.needs_approval = true;
        self
    }

    /// The name that the model calls it by.
    pub fn name(&self) -> &str {
        &self.definition.name
    }

    fn with_schema<A, M>(
        name: String,
        description: String,
        schema: Arc<Compiled>,
        function: impl ToolFn<D, A, M>,
    ) -> Self
    where
        A: DeserializeOwned + Send + 'static,
    {
        let parameters = if schema.is_unit() {
            Arc::new(Compiled::new(json!({"type": "object"}), true))
        } else {
            schema.clone()
        };
        let check = move |arguments: &str, asked: Asked<'_>| {
            let checked: Checked<A> = check_arguments(&schema, arguments, asked)?;
            let function = function.clone();
            let arguments = checked.value;
            Ok(CheckedCall {
                start: Box::new(move |context| {
                    async move { function.call(&context, arguments).await }.boxed()
                }),
                repairs: checked.repairs,
                json: checked.json,
                doubt: checked.doubt,
            })
        };
        Self {
            definition: Definition {
                name: name.into(),
                description: description.into(),
                parameters,
                needs_approval: false,
            },
            check: Arc::new(check),
        }
    }
}

fn check_arguments<A: DeserializeOwned>(
    schema: &Compiled,
    arguments: &str,
    mut asked: Asked<'_>,
) -> Result<Checked<A>, Problems> {
    if schema.is_unit() {
        asked.sent = Sent::Natural;
        return schema.check("null", asked);
    }
    schema.check(crate::model::or_empty_object(arguments), asked)
}

impl Tool {
    /// The same tool for an agent whose runs bring a `D`.
    pub(super) fn ignoring_deps<D: Send + Sync + 'static>(&self) -> Tool<D> {
        let inner = self.check.clone();
        let check = move |arguments: &str, asked: Asked<'_>| {
            let call = inner(arguments, asked)?;
            Ok(CheckedCall {
                start: Box::new(move |context: Context<D>| (call.start)(context.without_deps())),
                repairs: call.repairs,
                json: call.json,
                doubt: call.doubt,
            })
        };
        Tool {
            definition: self.definition.clone(),
            check: Arc::new(check),
        }
    }
}

impl<D> Clone for Tool<D> {
    fn clone(&self) -> Self {
        Self {
            definition: self.definition.clone(),
            check: self.check.clone(),
        }
    }
}

impl<D> fmt::Debug for Tool<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tool").field(&self.definition.name).finish()
    }
}

/// An async function of `A`, or of `&Context<D>` and `A`, that returns
/// `Result<impl Serialize, Rejection>`.
///
/// It is cloned for each call, so share what it captures through an `Arc`. `M` only tells the two
/// forms apart, and is always inferred. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "this cannot be a tool",
    label = "expected `async |args: Args| Ok(..)` or `async |cx: &Context<Deps>, args: Args| Ok(..)`",
    note = "write out the type of each argument; a tool that takes none has `async |(): ()|`",
    note = "it must return `Result<impl Serialize, Rejection>`",
    note = "what it captures must be `Clone + Send + Sync` and is not to be mutated, and its future must be `Send`"
)]
pub trait ToolFn<D, A, M>: sealed::Call<D, A, M> + Clone + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<D, A, M, F> ToolFn<D, A, M> for F where F: sealed::Call<D, A, M> + Clone + Send + Sync + 'static
{}

mod sealed {
    use super::{BoxFuture, Context, Output, Rejection};

    pub trait Call<D, A, M> {
        fn call(
            self,
            context: &Context<D>,
            arguments: A,
        ) -> BoxFuture<'_, Result<Output, Rejection>>;
    }
}

impl<D, A, R, F, Fut> sealed::Call<D, A, (R,)> for F
where
    F: AsyncFn(A) -> Result<R, Rejection> + FnOnce(A) -> Fut,
    Fut: Future<Output = Result<R, Rejection>> + Send + 'static,
    R: Serialize + 'static,
{
    fn call(self, _: &Context<D>, arguments: A) -> BoxFuture<'_, Result<Output, Rejection>> {
        call_by_value(self, arguments).map(output_of).boxed()
    }
}

impl<D: 'static, A: 'static, R, F> sealed::Call<D, A, (Context<D>, R)> for F
where
    F: AsyncFn(&Context<D>, A) -> Result<R, Rejection>,
    F: for<'a> SendFn<'a, D, A, Result<R, Rejection>>,
    R: Serialize + 'static,
{
    fn call(self, context: &Context<D>, arguments: A) -> BoxFuture<'_, Result<Output, Rejection>> {
        self.start(context, arguments).map(output_of).boxed()
    }
}

/// The future of a call by reference is not known to be `Send`.
fn call_by_value<A, Fut>(function: impl FnOnce(A) -> Fut, arguments: A) -> Fut {
    function(arguments)
}

fn output_of(result: Result<impl Serialize, Rejection>) -> Result<Output, Rejection> {
    Ok(Output::new(&result?)?)
}
