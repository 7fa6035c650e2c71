//! Timing contenders against each other, in this process's CPU time.

use std::hint::black_box;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use tokio::runtime::Runtime;

use super::Fallible;

/// One contender's share of a round: long beside the clock's cost, short beside the machine's moods.
const TURN: Duration = Duration::from_millis(4);
/// What a row may spend on each contender, unless that allows fewer than the fewest rounds.
const BUDGET: Duration = Duration::from_millis(250);
const FEWEST_ROUNDS: usize = 5;

/// One way to do a row's work. Dropping the result is part of the work.
pub struct Contender<'a> {
    name: &'static str,
    /// Does the work this many times, or says why it is not worth timing.
    repeat: Result<Box<dyn FnMut(u32) + 'a>, String>,
}

impl<'a> Contender<'a> {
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
                    black_box(
                        work()
                            .await
                            .expect("work that passed its check passes again"),
                    );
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
            Ok(value) if is_right(&value) => Ok(Box::new(repeat) as Box<_>),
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
    let mut lanes: Vec<_> = contenders
        .into_iter()
        .map(|each| (each.name, each.repeat.map(Lane::new)))
        .collect();
    let mut running: Vec<_> = lanes
        .iter_mut()
        .filter_map(|(_, lane)| lane.as_mut().ok())
        .collect();
    let end = cpu_time() + BUDGET * running.len() as u32;
    let mut rounds = 0;
    while !running.is_empty() && (rounds < FEWEST_ROUNDS || cpu_time() < end) {
        running.iter_mut().for_each(|lane| lane.take_turn());
        running.rotate_left(1);
        rounds += 1;
    }
    lanes
        .into_iter()
        .map(|(name, lane)| Timing {
            name,
            seconds: lane.map(Lane::median),
        })
        .collect()
}

struct Lane<'a> {
    repeat: Box<dyn FnMut(u32) + 'a>,
    times: u32,
    samples: Vec<f64>,
}

impl<'a> Lane<'a> {
    /// Finding how many repeats fill a turn also warms the contender up.
    fn new(repeat: Box<dyn FnMut(u32) + 'a>) -> Self {
        let mut lane = Self {
            repeat,
            times: 1,
            samples: Vec::new(),
        };
        while lane.time_turn() < TURN {
            lane.times *= 2;
        }
        lane
    }

    fn time_turn(&mut self) -> Duration {
        let start = cpu_time();
        (self.repeat)(self.times);
        cpu_time() - start
    }

    fn take_turn(&mut self) {
        let spent = self.time_turn();
        self.samples
            .push(spent.as_secs_f64() / f64::from(self.times));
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
