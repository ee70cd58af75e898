//! A new launcher that never answers cannot block an install forever.

use std::time::{Duration, Instant};

use loopx_installer::Error;

use crate::medium::keeps_names_and_modes;
use crate::release::{install, installed, version};

#[test]
fn a_launcher_that_hangs_is_taken_back_at_the_deadline() {
    if !keeps_names_and_modes() {
        return;
    }
    let world = installed();
    let refused = world.calmly(|engine| install(&world, engine, "2.0.0", "sleep 300")).result;
    assert!(
        matches!(&refused, Err(Error::LauncherFails { cause, .. }) if cause == "no answer in 30 s"),
        "{refused:?}"
    );
    assert_eq!(version(&world), "1.0.0");
}

#[test]
fn an_interrupt_does_not_wait_for_the_deadline() {
    if !keeps_names_and_modes() {
        return;
    }
    let (world, start) = (installed(), Instant::now());
    let started = world.home.with_file_name("started");
    let script = format!("touch '{}'; sleep 300", started.display());
    let run = world.calmly(|engine| {
        let interrupt = engine.interrupt;
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !started.exists() && start.elapsed() < Duration::from_secs(25) {
                    std::thread::sleep(Duration::from_millis(10));
                }
                interrupt.request();
            });
            install(&world, engine, "2.0.0", &script)
        })
    });
    assert!(matches!(run.result, Err(Error::Interrupted)), "{:?}", run.result);
    assert!(start.elapsed() < Duration::from_secs(25));
    assert_eq!(version(&world), "1.0.0");
}
