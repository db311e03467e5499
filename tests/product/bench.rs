//! The benchmarks' reports, and timelines. Nothing here is judged by its speed.

use serde_json::Value;

use crate::common::*;

#[test]
fn a_report_is_versioned_and_compares_with_a_baseline() {
    let sandbox = Sandbox::new();
    let words = "bench render room.glb --views 3 --repeats 2 --json";
    sandbox.write("before.json", sandbox.ok(words).out);
    let report: Value = serde_json::from_str(&sandbox.ok(&format!("{words} --baseline before.json")).out).unwrap();
    let [now, before] =
        [&report, &sandbox.json("before.json")].map(|report| report["results"][0]["median"].as_f64().unwrap());
    assert_eq!((&report["format"], &report["results"][0]["against_baseline"]), (&1.into(), &(now / before).into()));
    assert!(report["results"][0]["details"]["error from full detail, levels of 255"].as_f64().unwrap() < 2.0);
    let unlike = sandbox.ok("bench render robot.glb --views 3 --repeats 1 --baseline before.json").err;
    assert!(unlike.contains("the baseline's scene: ") && !unlike.contains("the baseline's renderer"), "{unlike}");
    sandbox.fails(&format!("{words} --baseline room.glb"), 1, "is not a benchmark's report");
}

#[test]
fn an_export_draws_like_its_scene() {
    let sandbox = Sandbox::new();
    sandbox.ok("bench export room.glb -o plain --views 1");
    let [original, copy] = ["room.glb", "plain/scene.glb"].map(|scene| {
        sandbox.ok(&format!("render {scene} --cameras plain/cameras.json -o out --quality tile"));
        sandbox.image("out/0000.png")
    });
    assert!(mean_error(&original, &copy) < 1.0);
}

#[test]
fn the_search_benchmark_resumes_until_its_scene_changes() {
    let sandbox = Sandbox::new();
    let bench = || {
        sandbox.ok("bench search room.glb -o runs --model geometry --budget 24 --panotree-budget 42 --seeds 2 --json")
    };
    let results = |run: &Run| serde_json::from_str::<Value>(&run.out).unwrap()["results"].clone();
    let first = bench();
    let second = bench();
    assert!(
        first.err.contains("searching") && !second.err.contains("searching") && results(&first) == results(&second)
    );
    let plot = String::from_utf8(sandbox.read("runs/search.svg")).unwrap();
    // A solid line and a dashed one for each run, in its strategy's colour. Each dash is a line of its own.
    for (color, runs) in [("#D95F02", 2), ("#1F6FB4", 1), ("#777777", 1)] {
        assert!(plot.matches(&format!("stroke=\"{color}\"")).count() >= 2 * runs, "{color}");
    }
    assert!(plot.contains("room.glb"));

    let mut repainted = belvedere_samples::room();
    repainted.json["materials"][0]["emissiveFactor"] = serde_json::json!([0.3, 0, 0]);
    sandbox.write("room.glb", repainted.to_glb());
    assert!(bench().err.contains("42 of 42 views"));
}

#[test]
fn any_file_name_is_text_in_the_plot() {
    let sandbox = Sandbox::new();
    let name = "<a&\u{1}b>.glb";
    sandbox.write(name, sandbox.read("room.glb"));
    sandbox.ok(&format!("bench search {name} -o runs --model geometry --budget 6 --panotree-budget 21 --seeds 1"));
    let parse = ["-c", "import sys, xml.dom.minidom; xml.dom.minidom.parse(sys.argv[1])"];
    Run::of(std::process::Command::new("python3").args(parse).arg(sandbox.path("runs/search.svg"))).ok();
}

#[test]
fn a_timeline_has_matching_spans_and_replaces_only_a_timeline() {
    let sandbox = Sandbox::new();
    let words = "shoot robot.glb -o out --model geometry --count 1 --size 16x16 --trace";
    (0..2).for_each(|_| drop(sandbox.ok(&format!("{words} time.json"))));
    let events = sandbox.json("time.json");
    for name in ["belvedere", "load scene", "score", "final picture"] {
        let count = |phase| {
            events.as_array().unwrap().iter().filter(|event| event["name"] == name && event["ph"] == phase).count()
        };
        assert!(count("B") > 0 && count("B") == count("E"), "{name}");
    }
    sandbox.fails(&format!("{words} room.glb"), 2, "is not a timeline");
}

#[test]
fn each_policy_is_flown_and_plotted() {
    let sandbox = Sandbox::new();
    let run = sandbox.ok("bench adaptive room.glb -o flown --frames 30 --size 64x36 --budget 1us --json");
    let report: Value = serde_json::from_str(&run.out).unwrap();
    let scale = |index: usize| report["results"][index]["details"]["mean scale"].as_f64().unwrap();
    // With a budget that nothing meets, the default reaches the floor long before the baseline.
    assert!(scale(0) == 1.0 && scale(2) < 0.55 && scale(1) > 0.7, "{report}");
    let [plot, table] =
        ["svg", "csv"].map(|kind| String::from_utf8(sandbox.read(&format!("flown/adaptive.{kind}"))).unwrap());
    // The time and the scale of five policies, with a point for each frame.
    let curves = plot.lines().filter(|line| line.starts_with("<polyline") && line.matches(',').count() == 30);
    assert_eq!((curves.count(), table.lines().count()), (10, 151));
}

#[test]
fn the_job_benchmark_reports_each_stage_and_stops_at_a_bad_scene() {
    let sandbox = Sandbox::new();
    let run = sandbox.ok(&format!("bench job room.glb --model geometry --json -- {QUICK}"));
    let report: Value = serde_json::from_str(&run.out).unwrap();
    let shoot = &report["results"][0]["details"];
    let batch = &report["results"][1]["details"];
    for figure in ["stage: survey, ms", "stage: final picture, ms", "stage: encode, ms", "busy: processor, %"] {
        assert!(shoot[figure].as_f64().unwrap() > 0.0, "{shoot}");
    }
    assert_eq!([&report["setting"]["scenes"], &report["setting"]["flags"]], ["room.glb", QUICK]);
    assert!(report["setting"]["workers"].as_str().unwrap().parse::<u32>().unwrap() >= 2);
    assert!(batch["stage: search, ms"].is_f64() && batch["busy: card, %"].is_null(), "{batch}");
    sandbox.write("broken.glb", "glTF");
    sandbox.fails("bench job room.glb --model geometry -- --jobs=1", 2, "go before the `--`");
    sandbox.fails("bench job broken.glb --model geometry", 1, "broken.glb");
}
