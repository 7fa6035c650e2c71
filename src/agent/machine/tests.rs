//! The machine on its own, with no runtime and no model call, and stored between any two moves.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use futures_util::FutureExt;
use serde_json::{Value, json};

use super::*;
use crate::agent::driver::Driver;
use crate::agent::receive::Listener;
use crate::agent::tool::Output;
use crate::model::{Failover, Finish, ModelError, Reply, Request};
use crate::schema::Problems;
use crate::{
    Agent, Answer, Context, Dialect, ErrorKind, MockModel, Paused, ResponseFormat, Retry, Run,
    Schema, StructuredError, Tool,
};

const ANSWER: &str = "structured_response";

fn native() -> MockModel {
    MockModel::new().with_capabilities(|can| can.native_schema = true)
}

fn nothing(name: &str) -> Tool {
    Tool::new(name, "Does nothing.", async |(): ()| Ok(()))
}

fn machine(agent: &Agent) -> Machine {
    let driver = Driver::new(agent.run::<u8>("Go."), Listener::default());
    *driver.unwrap().machine
}

fn fit(doubt: Option<&str>) -> Arguments {
    Arguments::Fit {
        value: Default::default(),
        doubt: doubt.map(Problems::whole),
    }
}

fn last_sent(machine: &mut Machine) -> String {
    machine.request().messages.last().unwrap().text().to_owned()
}

#[test]
fn it_goes_through_tools_and_a_correction_to_the_answer() {
    let mut machine = machine(&Agent::new(MockModel::new()).tool(nothing("look")));
    assert_eq!(machine.next(), Next::CallModel);

    machine
        .on_reply(Reply::default().with_tool_call("look", "{}"))
        .unwrap();
    assert_eq!(machine.next(), Next::RunTools);
    assert_eq!(machine.admit(0, fit(None)).unwrap(), Admission::Run);
    machine.on_tool_output(0, Output::new(&"Seen.").unwrap());
    machine.on_tools_done().unwrap();

    assert_eq!(machine.next(), Next::CallModel);
    assert_eq!(&*last_sent(&mut machine), "Seen.");

    machine.on_reply(Reply::text("Many.")).unwrap();
    assert_eq!(machine.next(), Next::CheckAnswer);
    machine
        .on_verdict(Verdict::Misfit(Problems::whole("no number")))
        .unwrap();
    assert!(last_sent(&mut machine).starts_with("Error: no number."));

    machine
        .on_reply(Reply::default().with_tool_call(ANSWER, 7))
        .unwrap();
    machine.on_verdict(Verdict::Passed).unwrap();

    assert_eq!(machine.next(), Next::Finish);
    assert_eq!(machine.attempt(), 2);
    assert_eq!(machine.state().conversation.own_messages, [4]);
    assert_eq!(machine.finish().messages.len(), 7);
}

#[test]
fn it_pauses_only_when_no_other_call_is_due() {
    let agent =
        Agent::new(MockModel::new()).tools([nothing("pay").needs_approval(), nothing("look")]);
    let mut machine = machine(&agent);
    let calls = Reply::default()
        .with_tool_call("pay", "{}")
        .with_tool_call("look", "{}");
    machine.on_reply(calls).unwrap();

    assert_eq!(machine.admit(0, fit(None)).unwrap(), Admission::Pending);
    assert_eq!(machine.next(), Next::RunTools);
    machine.on_tool_hint(1, "Not now.".into());
    machine.on_tools_done().unwrap();
    assert_eq!(machine.next(), Next::Pause);

    let arguments = r#"{"other": "arguments"}"#.into();
    machine.state.conversation.calls[0].status = Status::Approved { arguments };
    assert_eq!(machine.admit(0, fit(None)).unwrap(), Admission::Pending);
}

#[test]
fn doubted_arguments_are_admitted_only_when_a_later_reply_repeats_them() {
    let mut machine = machine(&Agent::new(MockModel::new()).tool(nothing("look")));
    let call = Reply::default().with_tool_call("look", "{}");
    machine
        .on_reply(call.clone().with_tool_call("look", "{}"))
        .unwrap();
    for index in 0..2 {
        assert_eq!(
            machine.admit(index, fit(Some("odd"))).unwrap(),
            Admission::Answered
        );
    }
    machine.on_tools_done().unwrap();
    assert!(last_sent(&mut machine).contains("odd. If it is right as it is, give it again"));

    machine.on_reply(call).unwrap();
    assert_eq!(machine.admit(0, fit(Some("odd"))).unwrap(), Admission::Run);
}

#[test]
fn a_mistake_that_no_reply_can_mend_ends_the_run_at_once() {
    let agent = Agent::new(native())
        .escalate_to(native())
        .tool(nothing("look"));
    let mistake = || Problems::setup_mistake("mend the type");

    let mut answering = machine(&agent);
    answering.on_reply(Reply::text("7")).unwrap();
    let of_the_answer = answering
        .on_verdict(Verdict::Misfit(mistake()))
        .unwrap_err();
    let mut calling = machine(&agent);
    calling
        .on_reply(Reply::default().with_tool_call("look", "{}"))
        .unwrap();
    let of_the_call = calling.admit(0, Arguments::Misfit(mistake())).unwrap_err();

    for cause in [of_the_answer, of_the_call] {
        assert_eq!(cause.kind(), ErrorKind::Config);
        assert!(format!("{cause:?}").contains("mend the type"));
    }
}

#[test]
fn a_correction_is_worded_for_the_way_that_is_asked_in_the_end() {
    let agent = Agent::new(MockModel::new())
        .max_attempts(1)
        .escalate_to(native());
    let mut machine = machine(&agent);
    machine.on_reply(Reply::text("Many.")).unwrap();
    machine
        .on_verdict(Verdict::Misfit(Problems::whole("no number")))
        .unwrap();
    assert!(last_sent(&mut machine).ends_with("Reply with corrected JSON only."));

    machine
        .on_model_error(ModelError::new(ErrorKind::FormatRejected, "No."))
        .unwrap();
    assert!(last_sent(&mut machine).ends_with("tool."));
    assert_eq!(machine.request().messages.len(), 3);
}

/// A generated agent, whose models and tools do the same each time that it is built from its seed.
struct Scenario {
    agent: Agent,
    /// Every request and every tool call, in order.
    log: Arc<Mutex<Vec<Value>>>,
}

impl Scenario {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let log = Arc::default();
        let mut agent = match rng.bool() {
            true => Agent::new(model(&mut rng, &log)),
            false => Agent::new(Failover::new(model(&mut rng, &log), model(&mut rng, &log))),
        };
        for _ in 0..rng.u8(..3) {
            agent = agent.escalate_to(model(&mut rng, &log));
        }
        let calls = log.clone();
        let work = async move |cx: &Context, amount: u8| {
            calls
                .lock()
                .unwrap()
                .push(json!([cx.call_id, cx.step, cx.attempt, cx.usage, amount]));
            match amount {
                0 => Err(std::io::Error::other("broken").into()),
                1..=3 => Err(Retry::new("Too little.").into()),
                _ => Ok(amount),
            }
        };
        let explicit = [
            ResponseFormat::Provider,
            ResponseFormat::Tool,
            ResponseFormat::Text,
        ];
        let format = explicit.get(rng.usize(..6)).copied().unwrap_or_default();
        let agent = agent
            .tool(Tool::new("look", "Looks.", work.clone()))
            .tool(Tool::new("pay", "Pays.", work).needs_approval())
            .response_format(format)
            .max_attempts(rng.u32(1..4))
            .max_steps(rng.u32(3..15))
            .max_total_tokens(rng.u64(300..6000));
        Self { agent, log }
    }

    /// Runs to the end with `drive`, deciding on the calls at each pause.
    fn play(&self, drive: impl Fn(Run<Value>) -> Result<Answer<Value>, StructuredError>) -> Value {
        let properties =
            json!({"age": {"type": "integer", "minimum": 0}, "phone": {"type": "string"}});
        let schema = json!({"type": "object", "properties": properties, "required": ["age"]});
        let schema = Schema::from_value(schema).unwrap();
        let mut run = self
            .agent
            .run_as(&schema, "Go.")
            .example("Who?", &json!({"age": 1}));
        loop {
            let validated = run.validate(|_, person| match person["age"].as_u64() {
                Some(0) => Err(Retry::at("/age", "Too young.").into()),
                _ => Ok(person),
            });
            let error = match drive(validated) {
                Ok(answer) => return json!({"code": "OK", "answer": answer}),
                Err(error) => error,
            };
            if error.kind() != ErrorKind::Paused {
                let kept = json!([
                    error.messages(),
                    error.failed_attempts(),
                    error.usage(),
                    error.text()
                ]);
                return json!({"code": error.code(), "message": error.to_string(), "kept": kept});
            }
            self.log.lock().unwrap().push("paused".into());
            run = self
                .agent
                .resume_as(&schema, decided(error.paused().unwrap().clone()));
        }
    }
}

fn decided(mut paused: Paused) -> Paused {
    for call in paused.calls() {
        match call.arguments.parse::<u8>().unwrap() % 3 {
            0 => paused.deny(&call.id, "No."),
            1 => paused.answer(&call.id, "Paid by hand."),
            _ => paused.approve(&call.id),
        };
    }
    paused
}

fn model(rng: &mut Rng, log: &Arc<Mutex<Vec<Value>>>) -> MockModel {
    let mock = MockModel::new().with_capabilities(|can| {
        can.native_schema = rng.bool();
        can.native_schema_with_tools = rng.bool();
        can.dialect = [Dialect::Plain, Dialect::OpenAi, Dialect::Gemini][rng.usize(..3)];
    });
    let rng = Mutex::new(rng.fork());
    let log = log.clone();
    mock.respond(move |request| {
        log.lock().unwrap().push(json!(request));
        respond(&mut rng.lock().unwrap(), request)
    })
}

fn respond(rng: &mut Rng, request: &Request) -> Result<Reply, ModelError> {
    let mut person = json!({"age": rng.i8(-2..3)});
    if rng.bool() {
        person["phone"] = "555".into();
    }
    let answer = Reply::answer(request, person);
    let error = |kind| Err(ModelError::new(kind, "No.").with_status(400));
    Ok(match rng.u8(..28) {
        0 => return error(ErrorKind::Unavailable),
        1 => return error(ErrorKind::FormatRejected),
        2 => return error(ErrorKind::BadRequest),
        3 => answer.with_finish(Finish::Length),
        4 => answer.with_finish(Finish::Malformed("unreadable".into())),
        5 => answer.with_finish(Finish::Voided("void".into())),
        6 => answer.with_finish(Finish::Other("odd".into())),
        7..10 => Reply::text("Let me think."),
        10..12 => answer.with_tool_call("look", rng.u8(..20)),
        12..20 => (0..rng.u8(1..4)).fold(Reply::default(), |reply, _| {
            let name = ["look", "look", "pay", "pay", "gone"][rng.usize(..5)];
            reply.with_tool_call(name, rng.i8(-2..30))
        }),
        _ => answer,
    })
}

/// Takes each step with a new machine, made from the stored state of the last.
fn drive_from_storage(run: Run<Value>) -> Result<Answer<Value>, StructuredError> {
    let mut driver = Driver::new(run, Listener::default())?;
    let mut result = Ok(());
    while result.is_ok() && driver.machine.next() != Next::Finish {
        let stored = serde_json::to_string(driver.machine.state()).unwrap();
        let Machine {
            settings, schema, ..
        } = &*driver.machine;
        let state = serde_json::from_str(&stored).unwrap();
        *driver.machine = Machine::new(settings.clone(), schema.clone(), state);
        result = driver.step().now_or_never().unwrap();
    }
    driver.finish(result).into_answer()
}

#[test]
fn storing_the_state_at_every_step_changes_nothing() {
    let cases = std::env::var("FORMWORK_CASES").map_or(400, |cases| cases.parse().unwrap());
    let mut codes = std::collections::BTreeSet::new();
    let mut pauses = 0;
    for seed in 0..cases {
        let straight = Scenario::new(seed);
        let stored = Scenario::new(seed);

        let expected = straight.play(|run| run.into_future().now_or_never().unwrap());
        assert_eq!(stored.play(drive_from_storage), expected, "seed {seed}");

        let log = straight.log.lock().unwrap();
        assert_eq!(*stored.log.lock().unwrap(), *log, "seed {seed}");
        let mut ran: Vec<_> = log.iter().filter_map(|entry| entry[0].as_str()).collect();
        ran.sort_unstable();
        assert!(
            ran.array_windows().all(|[first, next]| first != next),
            "seed {seed}: a call ran twice"
        );
        pauses += log.iter().filter(|entry| *entry == "paused").count();
        codes.insert(expected["code"].as_str().unwrap().to_owned());
    }

    assert!(pauses > 100, "{pauses} pauses, {codes:?}");
    assert!(codes.len() >= 8, "{pauses} pauses, {codes:?}");
}
