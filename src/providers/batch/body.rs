//! Writing many requests into one body, without parsing them again.

/// Adds a body between two pieces of JSON text.
pub(super) fn write_request(requests: &mut Vec<u8>, head: &str, body: &[u8], tail: &str) {
    requests.extend_from_slice(head.as_bytes());
    // JSON that a model wrote is passed on as it is. A line break in that can only be white space.
    let on_one_line = body.iter().map(|&byte| match byte {
        b'\n' | b'\r' => b' ',
        byte => byte,
    });
    requests.extend(on_one_line);
    requests.extend_from_slice(tail.as_bytes());
}

/// Puts text around the requests in place, since they may be hundreds of megabytes.
pub(super) fn enclose(head: &str, mut requests: Vec<u8>, tail: &str) -> Vec<u8> {
    requests.reserve_exact(head.len() + tail.len());
    requests.splice(..0, head.bytes());
    requests.extend_from_slice(tail.as_bytes());
    requests
}
