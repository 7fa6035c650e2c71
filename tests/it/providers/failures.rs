use std::assert_matches;
use std::time::Duration;

use formwork::ErrorKind::{self, *};
use formwork::model::Finish;

use super::*;
use crate::server::Ending;

async fn error(response: Response) -> ModelError {
    outcome("openai-chat", &hello(), response)
        .await
        .unwrap_err()
}

/// The bodies follow vendors' documentation and public reports. The codes are model-labelled.
#[tokio::test]
async fn each_vendors_errors_get_their_codes() {
    let mut request = hello();
    request.response_format = format(true);
    request.tools.push(tool("find"));
    for line in include_str!("errors.jsonl").lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        let status = row["status"].as_u64().unwrap() as u16;
        let response = Response::json(&row["body"]).status(status);
        let error = outcome(row["vendor"].as_str().unwrap(), &request, response)
            .await
            .unwrap_err();
        assert_eq!(error.kind().code(), row["code"], "{line}");
    }
}

#[tokio::test]
async fn errors_get_their_kinds() {
    let coded = |status, code: Value| failure(status, json!({"message": "No.", "code": code}));
    let quota = |id| {
        failure(
            429,
            json!({"message": "Quota.", "details": [{"violations": [{"quotaId": id}]}]}),
        )
    };
    for (response, kind) in [
        (saying(401, "No."), Auth),
        (
            saying(400, "API key not valid. Please pass a valid API key."),
            Auth,
        ),
        (saying(402, "No."), QuotaExceeded),
        (saying(402, "No.").header("retry-after", "1"), RateLimited),
        (coded(429, json!("insufficient_quota")), QuotaExceeded),
        (
            saying(400, "Your credit balance is too low."),
            QuotaExceeded,
        ),
        (quota("RequestsPerDay"), QuotaExceeded),
        (quota("RequestsPerMinute"), RateLimited),
        (
            coded(400, json!("context_length_exceeded")),
            ContextOverflow,
        ),
        (saying(400, "prompt is too long: 9 > 8"), ContextOverflow),
        (saying(404, "No such model."), BadRequest),
        (saying(408, "No."), Timeout),
        (saying(409, "No."), Unavailable),
        (saying(529, "No."), Unavailable),
        (coded(200, json!(404)), BadRequest),
        (coded(200, json!("rate_limit_exceeded")), RateLimited),
        (coded(200, json!("invalid_prompt")), BadRequest),
        (saying(200, "No."), Unavailable),
        (Response::json("<html>Welcome</html>"), BadResponse),
        (Response::json(r#"{"choices": []}"#), BadResponse),
        (Response::json(r#"{"choices": [{"mess"#), Connection),
        (
            Response::new("application/json", vec![vec![0xff]]),
            BadResponse,
        ),
    ] {
        let error = error(response).await;
        assert_eq!(error.kind(), kind, "{error}");
    }
}

#[tokio::test]
async fn the_message_is_found_in_every_shape() {
    let invalid = json!({"message": {"detail": [{"loc": ["top_k"], "msg": "Extra.", "input": "the prompt"}]}});
    for (body, message) in [
        (json!({"error": "Plain."}).to_string(), "Plain."),
        (
            json!({"object": "error", "message": "Bare."}).to_string(),
            "Bare.",
        ),
        (
            json!([{"error": {"message": "Listed."}}]).to_string(),
            "Listed.",
        ),
        (
            json!({"error": {"message": "Ours", "metadata": {"raw": "theirs."}}}).to_string(),
            "Ours: theirs.",
        ),
        (invalid.to_string(), r#"Extra. at ["top_k"]"#),
        ("Prose.\n".into(), "Prose."),
        ("<html>A page</html>".into(), "Bad Gateway"),
        (String::new(), "Bad Gateway"),
    ] {
        assert_eq!(
            error(Response::json(body).status(502)).await.to_string(),
            format!("{message} (HTTP 502)")
        );
    }
}

#[tokio::test]
async fn an_error_under_status_200_is_an_error_on_every_api() {
    for vendor in ["openai-chat", "openai", "anthropic", "gemini"] {
        let error = outcome(vendor, &hello(), saying(200, "Upstream broke."))
            .await
            .unwrap_err();
        assert_eq!(error.to_string(), "Upstream broke.");
        assert_eq!(
            outcome(vendor, &hello(), Response::json("{}"))
                .await
                .unwrap_err()
                .kind(),
            BadResponse
        );
    }
}

#[tokio::test]
async fn only_what_the_request_used_can_be_rejected() {
    let (mut formatted, mut tooled) = (hello(), hello());
    formatted.response_format = format(true);
    tooled.tools.push(tool("find"));
    let cases: [(&str, [ErrorKind; 2]); 9] = [
        (
            "This response_format type is unavailable now",
            [FormatRejected, BadRequest],
        ),
        ("gemma does not support tools", [BadRequest, FormatRejected]),
        (
            "Thinking mode does not support this tool_choice",
            [BadRequest, FormatRejected],
        ),
        (
            r#""tools" is incompatible with "response_format""#,
            [FormatRejected; 2],
        ),
        (
            "Schema is too complex for compilation.",
            [SchemaRejected; 2],
        ),
        (
            "JSON schema conversion failed: Pattern must start with '^'",
            [SchemaRejected; 2],
        ),
        (
            "Function tools with reasoning_effort are not supported",
            [BadRequest; 2],
        ),
        (
            "Invalid 'tools[0].function.name': string too long",
            [BadRequest; 2],
        ),
        ("No tool output found for tool call a.", [BadRequest; 2]),
    ];
    for (message, [with_format, with_tools]) in cases {
        for (request, kind) in [
            (&formatted, with_format),
            (&tooled, with_tools),
            (&hello(), BadRequest),
        ] {
            let error = outcome("groq", request, saying(400, message))
                .await
                .unwrap_err();
            assert_eq!(error.kind(), kind, "{message}");
        }
    }
}

#[tokio::test]
async fn bad_output_in_an_error_is_a_reply() {
    let groq = async |code: &str, output: &str| {
        let error = json!({"message": "Failed.", "code": code, "failed_generation": output});
        outcome("groq", &hello(), failure(400, error))
            .await
            .unwrap()
    };
    let call = groq(
        "tool_use_failed",
        r#"{"name": "find", "arguments": {"n": "x"}}"#,
    )
    .await;
    assert_eq!(calls(&call), [["", "find", r#"{"n": "x"}"#]]);
    assert_eq!(call.finish, Finish::Malformed("Failed.".into()));
    assert_eq!(
        groq("json_validate_failed", r#"{"name": "Ada"}"#)
            .await
            .turn
            .text,
        r#"{"name": "Ada"}"#
    );
    let cut = groq(
        "json_validate_failed",
        "max completion tokens reached before a valid document",
    )
    .await;
    assert_eq!(cut.finish, Finish::Length);
    assert_eq!(cut.turn.text, "");

    let unparsed = saying(500, "Failed to parse input at pos 2: Ada is 36.");
    let reply = outcome("llama.cpp", &hello(), unparsed).await.unwrap();
    assert_eq!(reply.turn.text, "Ada is 36.");
    assert_matches!(reply.finish, Finish::Malformed(why) if !why.contains("Ada"));
}

#[tokio::test]
async fn passing_failures_are_retried_and_others_are_not() {
    let at_once = |status| saying(status, "No.").header("retry-after", "0");
    for (first, requests) in [
        (at_once(408), 2),
        (at_once(429), 2),
        (at_once(503), 2),
        (
            saying(503, "No.").header("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"),
            2,
        ),
        (
            saying(503, "No.")
                .header("retry-after", "9999")
                .header("retry-after-ms", "1"),
            2,
        ),
        (saying(503, "No.").header("retry-after", "NaN"), 2),
        (Response::none(Ending::HangUp), 2),
        (at_once(400).header("x-should-retry", "true"), 2),
        (at_once(503).header("x-should-retry", "false"), 1),
        (at_once(400), 1),
        (at_once(401), 1),
    ] {
        let server = Server::script([first, says("Hello.")]).await;
        let outcome = model("groq", &server).chat(&hello()).await;
        assert_eq!(server.requests().len(), requests, "{outcome:?}");
        assert_eq!(outcome.is_ok(), requests == 2, "{outcome:?}");
    }
}

#[tokio::test]
async fn retries_run_out() {
    let server = Server::script([saying(503, "Down.").header("retry-after", "0")]).await;
    let error = builder("groq", &server)
        .max_retries(4)
        .build()
        .unwrap()
        .chat(&hello())
        .await
        .unwrap_err();
    assert_eq!(error.kind(), Unavailable);
    assert_eq!(error.status(), Some(503));
    assert_eq!(server.requests().len(), 5);
}

#[tokio::test]
async fn a_long_wait_is_left_to_the_caller() {
    for (response, wait) in [
        (
            saying(429, "No.").header("retry-after", "3600"),
            Duration::from_hours(1),
        ),
        (
            saying(429, "No.").header("retry-after", "1e300"),
            Duration::MAX,
        ),
        (
            failure(429, json!({"details": [{"retryDelay": "90.5s"}]})),
            Duration::from_millis(90_500),
        ),
    ] {
        let server = Server::script([response]).await;
        let error = model("gemini", &server).chat(&hello()).await.unwrap_err();
        assert_eq!(error.retry_after(), Some(wait));
        assert_eq!(server.requests().len(), 1);
    }
}

#[tokio::test]
async fn silence_and_size_are_limited() {
    for (response, kind, idle) in [
        (Response::none(Ending::Stall), Timeout, 20),
        (Response::json("{").then(Ending::Stall), Timeout, 20),
        (
            Response::events([delta(json!({}))]).then(Ending::Stall),
            Timeout,
            20,
        ),
        (
            Response::json("    ").then(Ending::RepeatLast),
            BadResponse,
            60_000,
        ),
        (
            Response::events([delta(json!({}))]).then(Ending::RepeatLast),
            BadResponse,
            60_000,
        ),
        (
            Response::json("    ").status(503).then(Ending::RepeatLast),
            Unavailable,
            60_000,
        ),
    ] {
        let server = Server::script([response]).await;
        let limited = builder("groq", &server)
            .idle_timeout(Duration::from_millis(idle))
            .max_response_bytes(1000);
        assert_eq!(
            limited
                .max_retries(0)
                .build()
                .unwrap()
                .chat(&hello())
                .await
                .unwrap_err()
                .kind(),
            kind
        );
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Server::script([says("Hello.")]).await;
    let error = error(
        Response::json("")
            .status(307)
            .header("location", elsewhere.url()),
    )
    .await;
    assert_eq!(error.kind(), Config);
    assert_eq!(error.status(), Some(307));
    assert_eq!(elsewhere.connections(), 0);
}

#[tokio::test]
async fn no_credential_is_ever_shown() {
    let echo = Server::answering(|request| {
        saying(
            401,
            &format!(
                "{:?} at {} for ada:hunter/2",
                request.headers, request.target
            ),
        )
    });
    for server in [
        echo.await,
        Server::script([Response::none(Ending::HangUp)]).await,
    ] {
        let url = server.url().replace("//", "//ada:hunter%2F2@") + "?code=in-the-query";
        let builder = builder("anthropic", &server)
            .base_url(url)
            .header("x-team", "Token of-the-team");
        let mut shown = format!("{builder:?}");
        let model = builder.max_retries(0).build().unwrap();
        shown += &format!("{model:?} {:?}", model.chat(&hello()).await.unwrap_err());
        for secret in [
            KEY,
            "hunter",
            "YWRhOmh1bnRlci8y",
            "in-the-query",
            "of-the-team",
        ] {
            assert!(!shown.contains(secret), "{shown}");
        }
    }
}

#[tokio::test]
async fn a_secret_is_redacted_however_it_is_spelled() {
    let mut request = hello();
    let link = Attachment::url("image/png", "https://example.com/a.png?sig=of-the-link");
    request
        .messages
        .push(Message::user_with("Look.", vec![link]));
    for echo in [
        "ab/cd+ef=",
        "ab%2Fcd%2Bef%3D",
        "ab%2fcd+ef%3d",
        "ab%252Fcd%252Bef%253D",
        r"ab\/cd+ef=",
        r"ab\u002fcd\u002Bef=",
        "4f9a-in-the-path",
        "of-the-link",
    ] {
        let server = Server::script([saying(400, &format!("No {echo} at /openai/v1."))]).await;
        let model = builder("groq", &server)
            .base_url(format!("{}/4f9a-in-the-path/openai/v1", server.url()))
            .api_key("ab/cd+ef=");
        let error = model.build().unwrap().chat(&request).await.unwrap_err();
        assert_eq!(error.to_string(), "No [redacted] at /openai/v1. (HTTP 400)");
    }
}

#[tokio::test]
async fn what_only_keeps_a_connection_open_is_silence() {
    for response in [
        event_stream(": busy\n\n"),
        event_stream("event: ping\ndata: {\"type\": \"ping\"}\n\n"),
        Response::json("\n"),
    ] {
        let server = Server::script([response.then(Ending::RepeatLast)]).await;
        let model = builder("anthropic", &server)
            .idle_timeout(Duration::from_millis(50))
            .max_response_bytes(usize::MAX)
            .max_retries(0);
        let error = model.build().unwrap().chat(&hello()).await.unwrap_err();
        assert_eq!(error.kind(), Timeout);
    }
}

#[tokio::test]
async fn only_an_error_that_names_no_cause_may_be_the_format() {
    for (message, requests) in [
        ("Node 7 cannot be expressed.", 2),
        ("Only the default temperature is allowed.", 1),
    ] {
        let server = Server::script([saying(400, message), says(r#"{"value": 8}"#)]).await;
        let outcome = formwork::Agent::new(model("groq", &server))
            .run::<u8>("How many?")
            .await;
        assert_eq!(server.requests().len(), requests);
        assert_eq!(outcome.is_ok(), requests == 2);
    }
}
