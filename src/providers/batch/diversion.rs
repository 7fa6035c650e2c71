//! Takes a provider's call off the network and into a batch, and gives it its result later.
//!
//! The model is called in the usual way, so its wrappers see the request and the reply. Only the
//! provider at the bottom acts differently. The first time, it leaves its request here and stays
//! pending, and the call is dropped. When the batch has ended, the same call is made again, and the
//! provider returns the result.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;

use super::api::RequestOutcome;
use super::destination::Destination;
use crate::model::{ErrorKind, ModelError, Reply, Request};
use crate::providers::backend::Backend;
use crate::providers::failure::{ErrorReport, RequestFailure};
use crate::providers::http::RetryHints;
use crate::providers::misconfigured;
use crate::providers::response::ResponseReader;
use crate::providers::wire::{self, Adjustments, ModelCall};

tokio::task_local! {
    static DIVERSION: Arc<Mutex<Diversion>>;
}

/// A request that is ready for a batch.
pub(crate) struct BatchRequest {
    pub destination: Destination,
    pub body: Vec<u8>,
    pub max_tokens: Option<u32>,
}

/// The result of a request that was in a batch.
pub(crate) struct Delivery {
    pub outcome: RequestOutcome,
    /// The share of a live call's price that it costs.
    pub price_factor: f64,
    /// Whether a request with a retryable error goes in another batch, instead of failing.
    pub may_resend: bool,
}

pub(crate) enum Diverted<T> {
    /// The call returned: with the result, or from something in front of the provider.
    Returned(T),
    /// This request is to go in a batch.
    Captured(BatchRequest),
}

#[derive(Default)]
struct Diversion {
    delivery: Option<Delivery>,
    is_used: bool,
    captured: Option<BatchRequest>,
}

/// Runs a future that calls a model once.
pub(crate) async fn divert<F: Future>(call: F, delivery: Option<Delivery>) -> Diverted<F::Output> {
    let diversion = Arc::new(Mutex::new(Diversion {
        delivery,
        ..Diversion::default()
    }));
    let mut call = pin!(DIVERSION.scope(diversion.clone(), call));
    poll_fn(|context| match call.as_mut().poll(context) {
        Poll::Ready(output) => Poll::Ready(Diverted::Returned(output)),
        Poll::Pending => match lock(&diversion).captured.take() {
            Some(line) => Poll::Ready(Diverted::Captured(line)),
            None => Poll::Pending,
        },
    })
    .await
}

pub(in crate::providers) fn is_diverted() -> bool {
    DIVERSION.try_with(|_| ()).is_ok()
}

/// Stands in for a provider's call while [`is_diverted`] holds.
pub(in crate::providers) async fn intercept(
    backend: &Arc<Backend>,
    request: &Request,
) -> Result<Reply, ModelError> {
    match DIVERSION.with(|diversion| lock(diversion).reply_or_capture(backend, request)) {
        Ok(Some(reply)) => Ok(reply),
        Ok(None) => pending().await,
        // A wrapper must not send it again: that is the job's to do.
        Err(error) => Err(error.with_should_retry(Some(false))),
    }
}

impl Diversion {
    /// The reply, or `None` if the request has been captured.
    fn reply_or_capture(
        &mut self,
        backend: &Arc<Backend>,
        request: &Request,
    ) -> Result<Option<Reply>, ModelError> {
        // A second call could not be matched with its result when the calls are made again.
        if std::mem::replace(&mut self.is_used, true) {
            self.captured = None;
            return Err(misconfigured(
                "a model that makes several calls for one request cannot use a batch",
            ));
        }
        let mut call = ModelCall::new(&backend.target, request, false)?;
        if let Some(delivery) = self.delivery.take() {
            let failure = match read_result(backend, call, &delivery) {
                Ok(reply) => return Ok(Some(reply)),
                Err(failure) => failure,
            };
            let is_retryable = failure.adjustment.is_some() || failure.error.kind().is_retryable();
            if !(is_retryable && delivery.may_resend) {
                return Err(failure.error);
            }
            if let Some(adjustment) = failure.adjustment {
                call.adjustments.add(adjustment);
                call.remember_adjustments();
            }
        }
        self.captured = Some(BatchRequest {
            destination: Destination(backend.clone()),
            body: wire::write_request(&call)?,
            max_tokens: request.max_tokens,
        });
        Ok(None)
    }
}

/// Reads what a batch has brought for a request, as if it were the response to a live call.
fn read_result<'a>(
    backend: &'a Backend,
    mut call: ModelCall<'a>,
    delivery: &Delivery,
) -> Result<Reply, RequestFailure> {
    // Another result may have brought an adjustment since this request was written.
    call.adjustments = Adjustments::default();
    let mut response = ResponseReader::new(backend, call);
    match &delivery.outcome {
        RequestOutcome::Reply(body) => response.read_whole(body)?,
        RequestOutcome::Error { status, body } => {
            let report = match status.and_then(|status| status.try_into().ok()) {
                Some(status) => ErrorReport::of_status(status, body),
                None => ErrorReport::of_error_event(body),
            };
            response.handle_error(&report, RetryHints::default())?
        }
        RequestOutcome::Lost(why) => {
            return Err(ModelError::new(ErrorKind::Unavailable, why).into());
        }
    };
    response.finish()?;

    let mut reply = response.take_reply();
    // A cost that the vendor reports has the batch's discount in it already.
    if reply.usage.cost.is_none() {
        backend.fill_in_cost(&mut reply.usage, reply.model.as_deref());
        reply.usage.cost = reply.usage.cost.map(|cost| cost * delivery.price_factor);
    }
    Ok(reply)
}

fn lock(diversion: &Mutex<Diversion>) -> MutexGuard<'_, Diversion> {
    diversion.lock().unwrap_or_else(PoisonError::into_inner)
}
