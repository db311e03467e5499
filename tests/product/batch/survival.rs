//! Kills, hangs, hogs, signals, full disks and rival runs.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::Duration;

use belvedere::batch::{ErrorClass, Status};

use super::*;

/// Every twentieth is broken.
fn uploads(count: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    (0..count).for_each(|seed| {
        sandbox.write(&format!("in/{seed}.obj"), if seed % 20 == 7 { "v 0 0 0\nf 1 2 9".into() } else { pyramid(seed) })
    });
    sandbox
}

fn start(sandbox: &Sandbox, words: &str) -> Child {
    sandbox.command(words).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
}

fn results(batch: &mut Child) -> impl Iterator<Item = Record> + use<> {
    BufReader::new(batch.stdout.take().unwrap()).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok())
}

fn workers(batch: &Child) -> Vec<u32> {
    let is_child = |pid: &u32| {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
        status.contains(&format!("PPid:\t{}\n", batch.id()))
    };
    std::fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .filter(is_child)
        .collect()
}

fn signal(pid: u32, number: i32) {
    // SAFETY: it takes any numbers.
    unsafe { libc::kill(pid as i32, number) };
}

/// The run into `out` must have ended as the one into `calm` did.
fn assert_same(sandbox: &Sandbox, count: usize) {
    let calm = records(sandbox, "calm");
    let out = records(sandbox, "out");
    assert_eq!((calm.len(), out.len()), (count, count));
    assert_eq!(calm.values().filter(|record| record.status == Status::Failed).count(), (count + 12) / 20);
    for (calm, out) in calm.values().zip(out.values()) {
        assert_eq!((&calm.id, &calm.dir, &calm.error), (&out.id, &out.dir, &out.error));
        for name in &calm.pictures {
            assert!(
                sandbox.read(&file_of("calm", calm, name)) == sandbox.read(&file_of("out", out, name)),
                "{}",
                calm.id
            );
        }
    }
    assert_eq!(sandbox.list("out/assets"), sandbox.list("calm/assets"));
    assert!(sandbox.list("out/.belvedere-work").iter().all(|name| name.ends_with(".lock")));
}

/// Kills a worker and the supervisor in turn, at random moments that are spread over the run.
fn survive_kills(sandbox: &Sandbox, count: usize, kills: usize, flags: &str) {
    let words = format!("batch in -o out {flags}");
    let mut rng = fastrand::Rng::with_seed(1);
    let mut seen = std::collections::HashSet::new();
    let mut batch = start(sandbox, &words);
    let mut lines = results(&mut batch);
    for kill in 1..=kills {
        while seen.len() < kill * count * 3 / (4 * kills) {
            seen.insert(lines.next().expect("the run goes on").id);
        }
        std::thread::sleep(Duration::from_millis(rng.u64(..60)));
        if kill % 2 == 1 {
            rng.choice(workers(&batch)).into_iter().for_each(|worker| signal(worker, libc::SIGKILL));
        } else {
            batch.kill().and_then(|()| batch.wait()).unwrap();
            batch = start(sandbox, &words);
            lines = results(&mut batch);
        }
    }
    lines.for_each(drop);
    assert_eq!(batch.wait().unwrap().code(), Some(1));
    assert_same(sandbox, count);
}

fn calm(sandbox: &Sandbox, flags: &str) {
    assert_eq!(Run::of(&mut sandbox.command(&format!("batch in -o calm {flags}"))).status, 1);
}

#[test]
fn kills_signals_and_a_rival_run_change_no_result() {
    let sandbox = uploads(28);
    calm(&sandbox, TINY);
    survive_kills(&sandbox, 28, 4, TINY);

    std::fs::remove_dir_all(sandbox.path("out")).unwrap();
    let words = format!("batch in -o out --jobs 1 {TINY}");
    for (number, after) in [(libc::SIGINT, 1), (libc::SIGTERM, 5)] {
        let mut batch = start(&sandbox, &words);
        let mut lines = results(&mut batch);
        let workers = lines.nth(after).map(|_| workers(&batch)).unwrap();
        signal(batch.id(), number);
        assert_eq!(batch.wait().unwrap().code(), Some(128 + number));
        assert!((after..28).contains(&records(&sandbox, "out").len()) && sandbox.path("out/index.html").exists());
        assert!(workers.iter().all(|pid| !std::path::Path::new(&format!("/proc/{pid}")).exists()));
    }
    for rival in [start(&sandbox, &words), start(&sandbox, &words)] {
        assert_eq!(rival.wait_with_output().unwrap().status.code(), Some(1));
    }
    assert_same(&sandbox, 28);
}

#[test]
#[ignore = "slow"]
fn a_thousand_assets_leave_workers_flat_and_survive_twenty_kills() {
    let sandbox = uploads(1000);
    let mut command = sandbox.command(&format!("batch in -o calm {TINY}"));
    // The validation layers keep memory of their own.
    let mut batch =
        command.env_remove("BELVEDERE_VALIDATE").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let usage = |pid: u32| {
        let pages = std::fs::read_to_string(format!("/proc/{pid}/statm"))
            .unwrap()
            .split(' ')
            .nth(1)
            .unwrap()
            .parse::<usize>()
            .unwrap();
        [pid as usize, pages >> 8, std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count()]
    };
    let mut lines = results(&mut batch);
    let samples: Vec<Vec<[usize; 3]>> = lines
        .by_ref()
        .take(990)
        .map(|_| workers(&batch).into_iter().chain([batch.id()]).map(usage).collect())
        .collect();
    lines.for_each(drop);
    batch.wait().unwrap();
    // An asset in hand raises both figures, so the least in a stretch is what stays.
    let least = |stretch: &[Vec<[usize; 3]>], process: usize| {
        [0, 1, 2].map(|figure| stretch.iter().map(|sample| sample[process][figure]).min().unwrap())
    };
    for process in 0..samples[100].len() {
        let early = least(&samples[100..200], process);
        let late = least(&samples[890..], process);
        println!("process, MiB and descriptors: {early:?}, then {late:?}");
        assert!(late[0] == early[0] && late[1] <= early[1] + 16 && late[2] <= early[2]);
    }
    survive_kills(&sandbox, 1000, 20, TINY);
}

#[test]
#[ignore = "slow"]
fn thirty_assets_survive_twenty_kills_with_the_vit() {
    let sandbox = uploads(30);
    let flags = "--count 1 --budget 6 --size 24x24";
    calm(&sandbox, flags);
    survive_kills(&sandbox, 30, 20, flags);
}

#[test]
fn a_hung_worker_and_a_hog_cost_one_asset_each() {
    let sandbox = uploads(6);
    let mut batch = start(&sandbox, &format!("batch in -o out --jobs 1 --timeout 12s {TINY}"));
    let mut lines = results(&mut batch);
    lines.next().map(|_| signal(workers(&batch)[0], libc::SIGSTOP)).unwrap();
    let classes: Vec<_> = lines.filter_map(|record| record.error_class).collect();
    assert_eq!((batch.wait().unwrap().code(), &classes[..]), (Some(1), &[ErrorClass::Timeout][..]));

    let lines = [r#"{"scene": "in/0.obj", "size": "8192x8192"}"#, r#"{"scene": "robot.glb"}"#];
    sandbox.write("list.jsonl", lines.join("\n"));
    worked_on(&sandbox, &format!("list.jsonl --jobs 1 --memory-limit 450MiB {TINY}"), 1);
    let records = records(&sandbox, "out");
    assert_eq!((records["in/0.obj"].error_class, records["robot.glb"].status), (Some(ErrorClass::Memory), Status::Ok));
}

#[test]
fn a_slow_search_delivers_before_the_deadline() {
    let sandbox = Sandbox::new();
    worked_on(&sandbox, "robot.glb --timeout 14s --budget 100000 --count 1 --size 24x24", 0);
    let record = &records(&sandbox, "out")["robot.glb"];
    assert!(record.needs_review && record.warnings[0].code == "time-limit");
}

#[test]
fn a_disk_that_takes_no_more_stops_the_run_and_blames_no_asset() {
    let sandbox = uploads(3);
    // A limit on the size of files makes writes fail as a full disk does.
    let script =
        format!("trap '' XFSZ; ulimit -f 8; exec {:?} batch in -o out {TINY}", env!("CARGO_BIN_EXE_belvedere"));
    let mut command = std::process::Command::new("sh");
    Run::of(command.args(["-c", &script]).current_dir(sandbox.path("")).env("MESA_SHADER_CACHE_DISABLE", "true"))
        .fails(3, "cannot be written");
    assert!(records(&sandbox, "out").is_empty() && !sandbox.path("out/assets").exists());
    assert_eq!(worked_on(&sandbox, &format!("in {TINY}"), 0).len(), 3);
    assert!(sandbox.list("out/.belvedere-work").iter().all(|name| name.ends_with(".lock")));
}
