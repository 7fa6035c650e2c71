//! The less usual paths, through each adapter. A cell is the floor's time, then formwork's.
//!
//! Every floor serializes the request that formwork sent from a prebuilt `Value` (see
//! [`crate::replay`]) and reads the same reply with no checks (see [`crate::shared::floor`]). It
//! reads into the same type, except that lifted maps stay lists of pairs, and a stream gives it no
//! partial values. A row with a large request has a 100 B reply, so that the request is what is
//! timed.

use formwork::model::Attachment;
use formwork::{ResponseFormat, Schema, Tool};
use rustix::process::{Resource, getrlimit, setrlimit};
use serde_json::{Value, json};

use crate::other_types::plan;
use crate::replay::{self, Endpoint};
use crate::shared::measure::Timing;
use crate::shared::pinning::Cores;
use crate::shared::workload::{Invoice, PROMPT, contact, history, invoice, to_json};
use crate::shared::{Api, Fallible, canned, table};

const APIS: [Api; 4] = [Api::Chat, Api::Responses, Api::Messages, Api::Gemini];
const REPLY_BYTES: usize = 20_000;

type Race = Fallible<Vec<Timing>>;

pub fn run(cores: Cores) -> Fallible<()> {
    table::begin(
        "rest: floor → formwork",
        &["work", "Chat", "Responses", "Messages", "Gemini"],
    );
    row("whole call, 20 KB", whole_call)?;
    row("run-time schema, 20 KB", run_time_schema)?;
    row("tool strategy, 20 KB", tool_strategy)?;
    row("lifted maps and enums, 20 KB", lifted_maps)?;
    row("50 tools", many_tools)?;
    row("100-turn history", long_history)?;
    row("10 MB attachment", large_attachment)?;
    row("streaming, 20 KB", |api| {
        replay::streamed(api, &invoice(REPLY_BYTES))
    })?;
    row("1,000 runs at once, two threads", |api| {
        many_at_once(api, cores)
    })
}

fn row(label: &str, race: impl Fn(Api) -> Race) -> Fallible<()> {
    let mut cells = Vec::new();
    for api in APIS {
        let timings = race(api).map_err(|error| format!("{label}, {api:?}: {error}"))?;
        cells.push(table::beside_floor(&timings).join(" → "));
    }
    table::row(label, cells);
    Ok(())
}

fn whole_call(api: Api) -> Race {
    let answer = invoice(REPLY_BYTES);
    Endpoint::answering(api, &answer)?.awaited(&answer, |agent| agent.run(PROMPT))
}

/// The schema is compiled once, and both sides give a `Value`.
fn run_time_schema(api: Api) -> Race {
    let schema = Schema::from_value(Schema::<Invoice>::of().as_value().clone())?;
    let answer = serde_json::to_value(invoice(REPLY_BYTES))?;
    Endpoint::answering(api, &answer)?.awaited(&answer, |agent| agent.run_as(&schema, PROMPT))
}

fn tool_strategy(api: Api) -> Race {
    let answer = invoice(REPLY_BYTES);
    let reply = canned::tool_call(api, "structured_response", &to_json(&answer));
    Endpoint::new(api, &reply)?
        .with_agent(|agent| agent.response_format(ResponseFormat::Tool))
        .awaited(&answer, |agent| agent.run(PROMPT))
}

fn lifted_maps(api: Api) -> Race {
    let answer = plan(REPLY_BYTES);
    // Gemini's schemas have maps, so nothing is lifted there.
    if api == Api::Gemini {
        return Endpoint::answering(api, &answer)?.awaited(&answer, |agent| agent.run(PROMPT));
    }
    let on_wire = plan(REPLY_BYTES).with_pairs();
    Endpoint::answering(api, &on_wire)?.lifted(&on_wire, &answer, |agent| agent.run(PROMPT))
}

/// The tools are offered, and the model answers without calling one.
fn many_tools(api: Api) -> Race {
    Endpoint::answering(api, &contact())?
        .with_agent(|agent| {
            let agent = agent.response_format(ResponseFormat::Provider);
            agent.tools((0..50).map(search_tool))
        })
        .awaited(&contact(), |agent| agent.run(PROMPT))
}

fn search_tool(archive: usize) -> Tool {
    let description = format!("What to look for in archive {archive}.");
    let parameters = json!({
        "type": "object",
        "properties": {
            "query": {"type": "string", "description": description},
            "limit": {"type": "integer", "minimum": 1},
            "order": {"enum": ["newest", "oldest"]},
        },
        "required": ["query"],
    });
    Tool::from_schema(
        format!("search_{archive}"),
        "Searches one archive.",
        parameters,
        async |arguments: Value| Ok(arguments),
    )
}

/// A run owns its history, so formwork's time includes a clone of it.
fn long_history(api: Api) -> Race {
    let history = history(100);
    Endpoint::answering(api, &contact())?.awaited(&contact(), |agent| {
        agent.run(PROMPT).history(history.clone())
    })
}

/// Both sides start from base64 that was encoded beforehand.
fn large_attachment(api: Api) -> Race {
    let content: Vec<u8> = (0..=u8::MAX).cycle().take(10_000_000).collect();
    let image = Attachment::bytes("image/png", content);
    Endpoint::answering(api, &contact())?
        .awaited(&contact(), |agent| agent.run(PROMPT).attach(image.clone()))
}

/// The time is that of all the runs. The workers are unpinned, so that they can contend.
fn many_at_once(api: Api, cores: Cores) -> Race {
    // Each side keeps a connection for each run, which is more than the usual soft limit allows.
    let mut files = getrlimit(Resource::Nofile);
    files.current = files.current.map(|limit| limit.max(4096));
    setrlimit(Resource::Nofile, files)?;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .on_thread_start(move || cores.run_here())
        .enable_all()
        .build()?;
    Endpoint::answering(api, &contact())?.at_once(&runtime, 1_000, contact())
}
