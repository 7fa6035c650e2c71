//! Timing contenders against each other, in this process's CPU time.

use std::hint::black_box;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use tokio::runtime::Runtime;

use super::Fallible;

/// How long a contender runs in each round. That is far more than reading the clock takes, and too
/// short for the machine's speed to change much.
const TURN: Duration = Duration::from_millis(4);
/// What a row spends on each contender, unless [`MIN_ROUNDS`] take longer.
const BUDGET: Duration = Duration::from_millis(250);
const MIN_ROUNDS: usize = 5;

/// One way to do a row's work. Dropping the result is part of the work.
pub struct Contender<'a> {
    name: &'static str,
    /// An error says why the work is not worth timing.
    repeat: Result<Repeat<'a>, String>,
}

/// Does the work this many times.
type Repeat<'a> = Box<dyn FnMut(u32) + 'a>;

impl<'a> Contender<'a> {
    /// The work is done once at this point, to check its result.
    pub fn new<T>(
        name: &'static str,
        is_right: impl FnOnce(&T) -> bool,
        work: impl Fn() -> Fallible<T> + 'a,
    ) -> Self {
        Self::checked(name, work(), is_right, move |times| {
            for _ in 0..times {
                black_box(work().expect("work that passed its check passes again"));
            }
        })
    }

    pub fn awaited<T>(
        name: &'static str,
        runtime: &'a Runtime,
        is_right: impl FnOnce(&T) -> bool,
        work: impl AsyncFn() -> Fallible<T> + 'a,
    ) -> Self {
        Self::checked(name, runtime.block_on(work()), is_right, move |times| {
            runtime.block_on(async {
                for _ in 0..times {
                    let result = work().await;
                    black_box(result.expect("work that passed its check passes again"));
                }
            });
        })
    }

    fn checked<T>(
        name: &'static str,
        first: Fallible<T>,
        is_right: impl FnOnce(&T) -> bool,
        repeat: impl FnMut(u32) + 'a,
    ) -> Self {
        let repeat = match first {
            Ok(value) if is_right(&value) => Ok(Box::new(repeat) as Repeat<'a>),
            Ok(_) => Err("wrong value".to_owned()),
            Err(error) => Err(format!("failed: {error}")),
        };
        Self { name, repeat }
    }
}

pub struct Timing {
    pub name: &'static str,
    /// For doing the work once, as the median of the rounds.
    pub seconds: Result<f64, String>,
}

/// Contenders take turns, so that a change in the machine's speed falls on all alike.
pub fn race<'a>(contenders: impl IntoIterator<Item = Contender<'a>>) -> Vec<Timing> {
    let mut timers = Vec::new();
    for contender in contenders {
        timers.push((contender.name, contender.repeat.map(Timer::new)));
    }

    let mut running: Vec<_> = timers
        .iter_mut()
        .filter_map(|(_, timer)| timer.as_mut().ok())
        .collect();
    let end = cpu_time() + BUDGET * running.len() as u32;
    let mut rounds = 0;
    while !running.is_empty() && (rounds < MIN_ROUNDS || cpu_time() < end) {
        for timer in &mut running {
            timer.take_sample();
        }
        // No contender always goes first.
        running.rotate_left(1);
        rounds += 1;
    }

    let mut timings = Vec::new();
    for (name, timer) in timers {
        let seconds = timer.map(Timer::median);
        timings.push(Timing { name, seconds });
    }
    timings
}

struct Timer<'a> {
    repeat: Repeat<'a>,
    times_per_turn: u32,
    /// Seconds for doing the work once.
    samples: Vec<f64>,
}

impl<'a> Timer<'a> {
    /// Finding how many repeats fill a turn also warms the contender up.
    fn new(repeat: Repeat<'a>) -> Self {
        let mut timer = Self {
            repeat,
            times_per_turn: 1,
            samples: Vec::new(),
        };
        while timer.time_turn() < TURN {
            timer.times_per_turn *= 2;
        }
        timer
    }

    fn time_turn(&mut self) -> Duration {
        let start = cpu_time();
        (self.repeat)(self.times_per_turn);
        cpu_time() - start
    }

    fn take_sample(&mut self) {
        let seconds = self.time_turn().as_secs_f64();
        self.samples.push(seconds / f64::from(self.times_per_turn));
    }

    fn median(mut self) -> f64 {
        self.samples.sort_by(f64::total_cmp);
        self.samples[self.samples.len() / 2]
    }
}

fn cpu_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime)
        .try_into()
        .expect("CPU time is not negative")
}
