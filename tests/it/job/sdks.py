"""Drives the loopback vendor with a vendor's own SDK, which checks each response against its types."""

import json
import sys

API, URL = sys.argv[1:]
KEY = "test-key"
# The vendor loses or fails some requests, lets its second batch expire, and refuses row 999.
ROUNDS = [range(960, 1000), range(0, 4), range(4, 8)]


def openai():
    from openai import OpenAI
    from openai.types.chat import ChatCompletion

    client = OpenAI(base_url=f"{URL}/v1", api_key=KEY, _strict_response_validation=True)
    ids = []
    for rows in ROUNDS:
        lines = [
            {"custom_id": f"r{row}", "method": "POST", "url": "/v1/chat/completions",
             "body": {"model": "gpt", "messages": [{"role": "user", "content": f"row {row}"}]}}
            for row in rows
        ]
        content = "".join(json.dumps(line) + "\n" for line in lines).encode()
        file = client.files.create(file=("input.jsonl", content), purpose="batch")
        batch = client.batches.create(
            input_file_id=file.id, endpoint="/v1/chat/completions", completion_window="24h", metadata={"a": "b"})
        ids.append(batch.id)
    assert client.batches.cancel(ids[2]).status == "cancelled"
    assert client.batches.retrieve(ids[0]).status == "in_progress"
    assert [batch.id for batch in client.batches.list()] == ids[::-1]
    assert client.batches.retrieve(ids[1]).status == "expired"

    batch = client.batches.retrieve(ids[0])
    assert batch.status == "completed" and batch.metadata == {"a": "b"}
    replies = client.files.content(batch.output_file_id).text.splitlines()
    assert replies and client.files.content(batch.error_file_id).text
    for line in replies:
        ChatCompletion.model_validate(json.loads(line)["response"]["body"])


def anthropic():
    from anthropic import Anthropic

    batches = Anthropic(base_url=URL, api_key=KEY, _strict_response_validation=True).messages.batches
    ids = [
        batches.create(requests=[
            {"custom_id": f"r{row}",
             "params": {"model": "claude", "max_tokens": 9, "messages": [{"role": "user", "content": f"row {row}"}]}}
            for row in rows
        ]).id
        for rows in ROUNDS
    ]
    assert batches.cancel(ids[2]).cancel_initiated_at
    assert batches.retrieve(ids[0]).processing_status == "in_progress"
    assert [batch.id for batch in batches.list()] == ids[::-1]
    results = [line for id in ids for line in batches.results(id)]
    for line in results:
        type(line).model_validate(line.to_dict())
    assert {line.result.type for line in results} == {"succeeded", "errored", "expired", "canceled"}


def gemini():
    from google import genai

    client = genai.Client(api_key=KEY, vertexai=False, http_options={"base_url": URL, "api_version": "v1beta"})
    names = [
        client.batches.create(model="gemini", config={"display_name": "mark"}, src=[
            {"contents": [{"role": "user", "parts": [{"text": f"row {row}"}]}], "metadata": {"key": f"r{row}"}}
            for row in rows
        ]).name
        for rows in ROUNDS
    ]
    client.batches.cancel(name=names[2])
    assert client.batches.get(name=names[0]).state.name == "JOB_STATE_RUNNING"
    assert [(job.name, job.display_name) for job in client.batches.list()] == [(name, "mark") for name in names[::-1]]
    jobs = [client.batches.get(name=name) for name in names]
    assert [job.state.name for job in jobs] == ["JOB_STATE_SUCCEEDED", "JOB_STATE_EXPIRED", "JOB_STATE_CANCELLED"]
    results = jobs[0].dest.inlined_responses
    assert all(result.metadata["key"] for result in results)
    assert any(result.error for result in results)
    assert any(result.response and result.response.candidates for result in results)


{"openai": openai, "anthropic": anthropic, "gemini": gemini}[API]()
