//! What is never lost: assets, edits, keys and other people's files.

use belvedere::batch::Status;

use super::*;

#[test]
fn two_files_of_one_relative_path_are_two_assets_and_one_file_is_one() {
    let sandbox = Sandbox::new();
    let from = |folder: &str, input: &str| {
        Run::of(sandbox.command(&format!("batch {input} -o ../out {TINY}")).current_dir(sandbox.path(folder))).ok().err
    };
    for (seed, day) in ["mon", "tue"].into_iter().enumerate() {
        sandbox.write(&format!("{day}/model.obj"), pyramid(seed * 300));
        from(day, ".");
    }
    let first = records(&sandbox, "out");
    assert_eq!((first.len(), sandbox.list("out/assets").len(), first["model.obj"].dimensions.unwrap()[1]), (2, 2, 1.0));

    std::os::unix::fs::symlink("mon", sandbox.path("latest")).unwrap();
    for input in [".", "../tue", "../latest", "../mon/model.obj ../latest/.", sandbox.path("mon").to_str().unwrap()] {
        assert!(from("tue", input).contains("1 done before"), "{input}");
    }
    assert!(records(&sandbox, "out").keys().eq(first.keys()));

    // The first has been cleared away before the second arrives.
    std::fs::remove_dir_all(sandbox.path("mon")).unwrap();
    sandbox.write("wed/model.obj", pyramid(900));
    from("wed", ".");
    assert_eq!(records(&sandbox, "out").len(), 3);
}

#[test]
fn a_merge_keeps_two_files_of_one_id_apart() {
    let sandbox = Sandbox::new();
    for (seed, day) in ["mon", "tue"].into_iter().enumerate() {
        sandbox.write(&format!("{day}/model.obj"), pyramid(seed * 300));
        Run::of(sandbox.command(&format!("batch . -o ../of-{day} {TINY}")).current_dir(sandbox.path(day))).ok();
        std::fs::remove_dir_all(sandbox.path(day)).unwrap();
    }
    for _ in 0..2 {
        sandbox.ok("merge of-mon of-tue -o out");
        assert_eq!(records(&sandbox, "out").len(), 2);
    }
}

#[test]
fn a_batch_resumes_after_its_folders_have_been_copied_or_moved() {
    let sandbox = Sandbox::new();
    sandbox.write("a/up/model.obj", pyramid(0));
    let run = |folder: &str, output: &str| {
        Run::of(sandbox.command(&format!("batch up -o {output} {TINY}")).current_dir(sandbox.path(folder))).ok().err
    };
    run("a", "out");
    copy_folder(&sandbox.path("a"), &sandbox.path("b"));
    assert!(run("b", "out").contains("1 done before"));
    std::fs::rename(sandbox.path("b/out"), sandbox.path("out")).unwrap();
    sandbox.write("b/up/model.obj", pyramid(100));
    run("b", "../out");
    std::fs::rename(sandbox.path("b"), sandbox.path("c")).unwrap();
    assert!(run("c", "../out").contains("1 done before"));
    assert_eq!(Vec::from_iter(records(&sandbox, "out").into_keys()), ["up/model.obj"]);

    // The output alone moves, to beside another file of that name.
    sandbox.write("d/up/model.obj", pyramid(300));
    std::fs::rename(sandbox.path("a/out"), sandbox.path("d/out")).unwrap();
    run("d", "out");
    assert_eq!(records(&sandbox, "d/out").len(), 2);
}

#[test]
fn edits_and_finished_work_follow_an_asset_to_other_shards() {
    // In the last layout no shard can see another, and only the merge joins them.
    for layout in ["out/shard-I", "part-I", "N/I/out"] {
        let sandbox = Sandbox::new();
        (0..6).for_each(|seed| sandbox.write(&format!("in/{seed}.obj"), pyramid(seed)));
        let run = |count: usize| {
            let folder = |index: usize| layout.replace('I', &index.to_string()).replace('N', &count.to_string());
            for index in 0..count {
                sandbox.ok(&format!("batch in -o {} --shard {index}/{count} --jobs 1 {TINY}", folder(index)));
            }
            sandbox.ok(&format!("merge {} -o out", Vec::from_iter((0..count).map(folder)).join(" ")));
            records(&sandbox, "out")
        };
        let first = run(2);
        for record in first.values().take(4) {
            edit(&sandbox, &file_of("out", record, "shots.json"), 5.0);
            sandbox.write(&file_of("out", record, "notes.txt"), "mine");
        }
        let mut last = run(3);
        if layout.starts_with('N') {
            assert!(last.values().take(4).all(|record| record.warnings[0].code == "edit-outdated"));
            last = run(3);
            std::fs::remove_dir_all(sandbox.path("2")).unwrap();
        } else {
            assert!(first.values().zip(last.values()).skip(4).all(|(first, last)| first.finished == last.finished));
        }
        for record in last.values().take(4) {
            let shots = sandbox.json(&file_of("out", record, "shots.json"));
            assert_eq!(
                (first_camera(&shots), &shots["shots"][0]["chosen"]["by"]),
                (&camera(5.0), &"person".into()),
                "{layout}"
            );
            assert_eq!(sandbox.read(&file_of("out", record, "notes.txt")), b"mine");
        }
    }
}

#[test]
fn a_shard_takes_nothing_from_another_batch_that_uses_its_ids() {
    let sandbox = Sandbox::new();
    for client in [1, 2] {
        sandbox.write(&format!("up/{client}/a.obj"), pyramid(client * 300));
        sandbox.write("list.jsonl", json!({"id": 1, "scene": format!("up/{client}/a.obj")}).to_string());
        sandbox.ok(&format!("batch list.jsonl -o client-{client} --shard 0/1 {TINY}"));
        let folder = format!("client-{client}");
        sandbox.write(&file_of(&folder, &records(&sandbox, &folder)["1"], &format!("{client}.txt")), "private");
    }
    assert!(!sandbox.path(&file_of("client-2", &records(&sandbox, "client-2")["1"], "1.txt")).exists());
}

#[test]
fn someones_own_results_file_is_refused_untouched() {
    let sandbox = Sandbox::new();
    let utf16: Vec<u8> = "{\"mine\": 1}\n".bytes().flat_map(|byte| [byte, 0]).collect();
    for content in [&br#"{"mine": 1}"#[..], br#"{"format":1,"id":"mine"}"#, br#"{"mine": "#, &utf16] {
        sandbox.write("out/results.jsonl", content);
        sandbox.fails(&format!("batch robot.glb -o out {TINY}"), 2, "is not a result");
        assert_eq!((sandbox.read("out/results.jsonl"), sandbox.list("out").len()), (content.into(), 1));
    }
}

#[test]
fn keys_that_are_added_to_a_result_outlive_new_results_and_merges() {
    let sandbox = Sandbox::new();
    let words = format!("a.obj {TINY}");
    let key = |folder: &str, name: &str| records(&sandbox, folder)["a.obj"].extra[name].clone();
    sandbox.write("a.obj", pyramid(0));
    worked_on(&sandbox, &words, 0);
    set_key(&sandbox, "out", "a.obj", "sku", json!({"number": 7}));

    // Saved in another encoding, it is refused and left as it is.
    let text = String::from_utf8(sandbox.read("out/results.jsonl")).unwrap();
    let marked = format!("\u{feff}{text}");
    for saved in [Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes)), marked.into_bytes()] {
        sandbox.write("out/results.jsonl", &saved);
        sandbox.fails(&format!("batch -o out {words}"), 2, "UTF-8 with no byte-order mark");
        assert_eq!(sandbox.read("out/results.jsonl"), saved);
    }
    sandbox.write("out/results.jsonl", text);

    sandbox.write("a.obj", pyramid(100));
    sandbox.ok(&format!("batch -o out {words}"));
    assert_eq!(key("out", "sku"), json!({"number": 7}));

    set_key(&sandbox, "out", "a.obj", "state", json!("new"));
    sandbox.ok("merge out -o all");
    set_key(&sandbox, "all", "a.obj", "state", json!("published"));
    set_key(&sandbox, "out", "a.obj", "sku", json!(8));
    sandbox.ok("merge out -o all");
    assert_eq!([key("all", "state"), key("all", "sku")], [json!("published"), json!(8)]);
}

#[test]
fn results_as_a_manifest_and_a_misspelt_line_cost_no_record() {
    let sandbox = Sandbox::new();
    let line = json!({"id": "a", "scene": "robot.glb"}).to_string();
    sandbox.write("list.jsonl", &line);
    worked_on(&sandbox, &format!("list.jsonl {TINY}"), 0);
    let good = records(&sandbox, "out")["a"].clone();
    sandbox.fails(&format!("batch out/results.jsonl -o out --retry-failed {TINY}"), 2, "not a manifest");
    sandbox.write("copy", sandbox.read("out/results.jsonl"));
    let run = Run::of(
        sandbox.command(&format!("batch - -o out {TINY}")).stdin(std::fs::File::open(sandbox.path("copy")).unwrap()),
    );
    assert!(run.status == 1 && records(&sandbox, "out")["a"] == good);

    sandbox.write("list.jsonl", line.replace('}', r#","cuont": 1}"#));
    worked_on(&sandbox, &format!("list.jsonl {TINY}"), 1);
    assert_eq!(records(&sandbox, "out")["a"].status, Status::Failed);
    sandbox.write("list.jsonl", &line);
    worked_on(&sandbox, &format!("list.jsonl {TINY}"), 0);
    assert_eq!(records(&sandbox, "out")["a"], good);
}

#[test]
fn shoot_and_batch_keep_out_of_each_others_folders() {
    let sandbox = Sandbox::new();
    worked_on(&sandbox, &format!("robot.glb {TINY}"), 0);
    let gallery = sandbox.read("out/index.html");
    for folder in ["out".into(), file_of("out", &records(&sandbox, "out")["robot.glb"], "")] {
        sandbox.fails(&format!("shoot room.glb -o {folder} {TINY}"), 2, "belongs to a batch");
    }
    assert_eq!(sandbox.read("out/index.html"), gallery);
    sandbox.ok(&format!("shoot robot.glb -o one {TINY}"));
    sandbox.fails(&format!("batch robot.glb -o one {TINY}"), 2, "pictures of one scene");
}

#[test]
fn an_edit_is_set_aside_while_it_does_not_show_the_model() {
    let sandbox = Sandbox::new();
    let words = format!("a.obj {TINY}");
    let export = |text: String| {
        sandbox.write("a.obj", text);
        worked_on(&sandbox, &words, 0);
        let record = records(&sandbox, "out").remove("a.obj").unwrap();
        (
            sandbox.json(&file_of("out", &record, "shots.json")),
            sandbox.image(&file_of("out", &record, "01.png")),
            record,
        )
    };
    let (_, found, record) = export(pyramid(0));
    edit(&sandbox, &file_of("out", &record, "shots.json"), 5.0);
    for scale in [100.0, 0.01, 6.0] {
        let (shots, picture, record) = export(scaled_pyramid(0, scale));
        assert!(
            record.needs_review && record.warnings[0].code == "edit-set-aside" && mean_error(&picture, &found) < 1.0
        );
        assert_eq!(shots["set_aside"][0]["chosen"]["views"][0]["camera"], camera(5.0));
    }
    let (shots, _, record) = export(pyramid(100));
    assert!(!record.needs_review && *first_camera(&shots) == camera(5.0) && shots.get("set_aside").is_none());
}
