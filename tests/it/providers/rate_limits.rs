//! Rate limits. All but the measurement at the end run on a paused clock.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use formwork::model::{RateLimit, Retrying};
use formwork::{Agent, ErrorKind};
use futures_util::future::join_all;
use tokio::time::{Instant, sleep};

use super::*;

const SECOND: Duration = Duration::from_secs(1);

/// A vendor's count of requests, of which it accepts so many within any second.
#[derive(Default)]
struct Window {
    most: usize,
    recent: VecDeque<Instant>,
    refused: usize,
}

impl Window {
    fn accepts(&mut self) -> bool {
        let now = Instant::now();
        while self
            .recent
            .front()
            .is_some_and(|then| now - *then >= SECOND)
        {
            self.recent.pop_front();
        }
        let has_room = self.recent.len() < self.most;
        if has_room {
            self.recent.push_back(now);
        } else {
            self.refused += 1;
        }
        has_room
    }
}

#[derive(Default)]
struct Vendor {
    window: Mutex<Window>,
    retry_after: Option<Duration>,
    tokens_per_call: u64,
    calls: Mutex<Vec<Instant>>,
}

impl Vendor {
    fn allowing(most: usize, retry_after: Option<Duration>) -> Arc<Self> {
        Arc::new(Self {
            window: Mutex::new(Window {
                most,
                ..Window::default()
            }),
            retry_after,
            tokens_per_call: 1000,
            ..Self::default()
        })
    }

    fn refused(&self) -> usize {
        self.window.lock().unwrap().refused
    }

    fn calls(&self) -> Vec<Instant> {
        self.calls.lock().unwrap().clone()
    }
}

#[formwork::async_trait]
impl ChatModel for Vendor {
    async fn chat(&self, _: &Request) -> Result<Reply, ModelError> {
        self.calls.lock().unwrap().push(Instant::now());
        let is_accepted = self.window.lock().unwrap().accepts();
        sleep(Duration::from_millis(20)).await;
        if is_accepted {
            return Ok(Reply::text("Hello.").with_usage(Usage::new(self.tokens_per_call, 0)));
        }
        let error = ModelError::new(ErrorKind::RateLimited, "Slow down.");
        Err(match self.retry_after {
            Some(wait) => error.with_retry_after(wait),
            None => error,
        })
    }
}

/// Starts the calls at once. Returns how many failed, and the seconds that they took.
async fn crowd(model: impl ChatModel, calls: usize) -> (usize, f64) {
    fastrand::seed(1);
    let (model, start) = (Arc::new(model), Instant::now());
    let tasks = (0..calls).map(|_| {
        let model = Arc::clone(&model);
        tokio::spawn(async move { model.chat(&hello()).await.is_err() })
    });
    let failed = join_all(tasks)
        .await
        .into_iter()
        .filter(|task| *task.as_ref().unwrap())
        .count();
    (failed, start.elapsed().as_secs_f64())
}

#[tokio::test(start_paused = true)]
async fn under_the_right_limit_nothing_is_refused() {
    let vendor = Vendor::allowing(500, Some(SECOND));
    let model = RateLimit::new(Arc::clone(&vendor)).requests_per_minute(30_000);
    let (failed, seconds) = crowd(model, 5000).await;
    assert_eq!(failed, 0);
    assert_eq!(vendor.refused(), 0);
    assert!(seconds < 1.2 * 9.0, "{seconds}");
}

#[tokio::test(start_paused = true)]
async fn without_a_limit_or_with_a_wrong_one_refusals_set_the_pace() {
    for retry_after in [Some(SECOND), None] {
        for (allowed, calls, limit) in [
            (500, 5000, None),
            (20, 200, None),
            (500, 5000, Some(90_000)),
        ] {
            let vendor = Vendor::allowing(allowed, retry_after);
            let mut model = RateLimit::new(Arc::clone(&vendor));
            if let Some(limit) = limit {
                model = model.requests_per_minute(limit);
            }
            let (failed, seconds) = crowd(Retrying::new(model, 2), calls).await;
            let refused = vendor.refused();
            println!(
                "{calls} calls, limit {limit:?}, wait {retry_after:?}: {seconds} s, {refused} refused"
            );
            assert_eq!(failed, 0);
            assert!(seconds < 1.7 * 9.0, "{seconds}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_holds_every_call_and_they_do_not_return_together() {
    let vendor = Vendor::allowing(0, Some(5 * SECOND));
    let model = RateLimit::new(Arc::clone(&vendor));
    model.chat(&hello()).await.unwrap_err();
    vendor.window.lock().unwrap().most = usize::MAX;

    assert_eq!(crowd(model, 20).await.0, 0);
    let calls = vendor.calls();
    assert!(calls[1] - calls[0] >= 5 * SECOND);
    assert!(calls.array_windows().all(|[call, next]| call < next));
}

#[tokio::test(start_paused = true)]
async fn a_slowdown_ends_and_a_long_wait_holds_nobody() {
    let vendor = Vendor::allowing(0, Some(3600 * SECOND));
    let model = RateLimit::new(Arc::clone(&vendor));
    model.chat(&hello()).await.unwrap_err();
    vendor.window.lock().unwrap().most = usize::MAX;
    sleep(20 * SECOND).await;
    let (failed, seconds) = crowd(model, 1000).await;
    assert_eq!(failed, 0);
    assert!(seconds < 0.1, "{seconds}");
}

#[tokio::test(start_paused = true)]
async fn retries_alone_have_jitter_after_a_named_wait() {
    let vendor = Vendor::allowing(0, Some(SECOND));
    crowd(Retrying::new(Arc::clone(&vendor), 1), 100).await;
    let calls = vendor.calls();
    assert!(calls[100] - calls[0] >= SECOND);
    assert!(calls[199] - calls[100] > SECOND / 2);
}

#[tokio::test(start_paused = true)]
async fn retries_count_against_the_limit() {
    let vendor = Vendor::allowing(0, Some(Duration::ZERO));
    let model = RateLimit::new(Arc::clone(&vendor)).requests_per_minute(6);
    crowd(Retrying::new(model, 2), 2).await;
    let calls = vendor.calls();
    assert_eq!(calls.len(), 6);
    assert!(
        calls
            .array_windows()
            .all(|&[call, next]| next - call >= 10 * SECOND)
    );
}

#[tokio::test(start_paused = true)]
async fn tokens_are_limited_by_what_calls_really_use() {
    // Each call uses 1,000 tokens. The estimate is far too low, far too high, or over a minute's
    // worth.
    for (max_tokens, least, most) in [
        (None, 170, 185),
        (Some(5000), 170, 215),
        (Some(50_000), 170, 240),
    ] {
        let model = RateLimit::new(Vendor::allowing(usize::MAX, None)).tokens_per_minute(10_000);
        let mut request = hello();
        request.max_tokens = max_tokens;
        let start = Instant::now();
        for _ in 0..40 {
            model
                .stream(&request)
                .try_collect::<Vec<_>>()
                .await
                .unwrap();
        }
        let seconds = start.elapsed().as_secs();
        assert!(
            (least..=most).contains(&seconds),
            "{max_tokens:?}: {seconds}"
        );
    }
}

#[tokio::test]
async fn a_providers_clones_share_its_limits() {
    type Limit = fn(ProviderBuilder) -> ProviderBuilder;
    let limits: [Limit; 2] = [
        |model| model.requests_per_minute(1),
        |model| model.tokens_per_minute(1),
    ];
    for limit in limits {
        let server = Server::script([says("Hello.")]).await;
        let model = limit(builder("groq", &server)).build().unwrap();
        model.chat(&hello()).await.unwrap();

        tokio::time::pause();
        let start = Instant::now();
        // A request that is refused before it is sent still waits its turn.
        let mut request = hello();
        request.temperature = Some(f64::NAN);
        model.clone().chat(&request).await.unwrap_err();
        assert!(start.elapsed() > 30 * SECOND);
        tokio::time::resume();
    }
}

/// The figures of `docs/rate-limits.md`.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "a measurement of over ten seconds"]
async fn five_thousand_runs_at_once_over_http() {
    let window = Arc::new(Mutex::new(Window {
        most: 500,
        ..Window::default()
    }));
    let counted = Arc::clone(&window);
    let server = Server::answering(move |_| {
        if counted.lock().unwrap().accepts() {
            says("Hello.")
        } else {
            saying(429, "Slow down.").header("retry-after", "1")
        }
    })
    .await;
    let agent = Agent::new(
        builder("groq", &server)
            .requests_per_minute(30_000)
            .build()
            .unwrap(),
    );

    let start = Instant::now();
    let runs = (0..5000).map(|_| tokio::spawn(agent.run::<String>("Hi.").into_future()));
    let failed = join_all(runs)
        .await
        .into_iter()
        .filter(|run| run.as_ref().unwrap().is_err())
        .count();
    let refused = window.lock().unwrap().refused;
    println!(
        "{:.2?}, {refused} refused, {failed} failed",
        start.elapsed()
    );
    assert_eq!(failed, 0);
    assert!(refused < 250);
}
