//! Keeping client and server on one core. Apart, the cost of waking each other swamps a small call.

/// The cores that the process had before it was pinned.
#[derive(Clone, Copy)]
pub struct Cores(#[cfg(target_os = "linux")] rustix::thread::CpuSet);

#[cfg(target_os = "linux")]
impl Cores {
    /// Pins this thread, and with it every thread and process that it starts.
    pub fn pin_to_one() -> Self {
        use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu};

        let all = Self(sched_getaffinity(None).expect("a thread can read its own affinity"));
        let mut one = CpuSet::new();
        one.set(sched_getcpu());
        Self(one).run_here();
        all
    }

    /// Lets this thread use any of these cores.
    pub fn run_here(&self) {
        rustix::thread::sched_setaffinity(None, &self.0)
            .expect("a thread can set its own affinity");
    }
}

#[cfg(not(target_os = "linux"))]
impl Cores {
    pub fn pin_to_one() -> Self {
        eprintln!("Pinning needs Linux, so expect noisy HTTP rows.");
        Self()
    }

    pub fn run_here(&self) {}
}
