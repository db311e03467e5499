//! The files in deploy/, against a schema and stand-ins for what runs them.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::Value;

use crate::common::*;

fn deployed(name: &str) -> String {
    format!("{}/deploy/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// Runs bash with a `belvedere` that prints its arguments.
fn bash(sandbox: &Sandbox, arguments: &[&str], variables: &[(&str, &str)]) -> String {
    sandbox.write("bin/belvedere", "#!/bin/sh\necho \"$@\"\n");
    std::fs::set_permissions(sandbox.path("bin/belvedere"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    Run::of(Command::new("bash").args(arguments).env("PATH", path).envs(variables.iter().copied())).ok().out
}

#[test]
fn slurm_runs_the_same_shards_when_only_some_are_submitted_again() {
    let sandbox = Sandbox::new();
    let script = deployed("slurm.sh");
    let task = |count| [("SLURM_ARRAY_TASK_ID", "5"), ("SLURM_ARRAY_TASK_COUNT", count)];
    for count in ["8", "2"] {
        assert!(bash(&sandbox, &[&script, "all.jsonl", "out"], &task(count)).contains("-o out/shard-5 --shard 5/8"));
    }
    assert!(bash(&sandbox, &[&script, "all.jsonl", "out", "32"], &task("1")).contains("--shard 5/32"));
}

#[test]
fn the_kubernetes_job_fits_the_schema_and_may_write_to_a_fresh_volume() {
    let file = deployed("kubernetes.yaml");
    assert!(
        Run::of(Command::new("kubernetes-validate").args(["--strict", &file]))
            .ok()
            .out
            .contains("passed for resource job/")
    );
    let to_json = "import json, sys, yaml; print(json.dumps(yaml.safe_load(open(sys.argv[1]))))";
    let job: Value =
        serde_json::from_str(&Run::of(Command::new("python3").args(["-c", to_json, &file])).ok().out).unwrap();

    let pod = &job["spec"]["template"]["spec"];
    let [user, group] = ["runAsUser", "fsGroup"].map(|key| pod["securityContext"][key].as_u64().unwrap());
    let image = std::fs::read_to_string(deployed("Dockerfile")).unwrap();
    assert!(
        user == group
            && image.contains(&format!("--uid {user} --user-group"))
            && image.contains(&format!("USER {user}"))
    );

    let script = pod["containers"][0]["command"][2].as_str().unwrap();
    let arguments = bash(&Sandbox::new(), &["-c", script], &[("JOB_COMPLETION_INDEX", "3")]);
    assert!(arguments.contains(&format!("/shard-3 --shard 3/{}", job["spec"]["completions"])), "{arguments}");
}

/// The thumbnailer's command for /tmp/model.glb, and the folder into which its steps install the program.
fn thumbnailer() -> (Vec<String>, String) {
    let file = std::fs::read_to_string(deployed("belvedere.thumbnailer")).unwrap();
    let after = |start: &str| file.lines().find_map(|line| line.strip_prefix(start)).unwrap();
    let command =
        after("Exec=").replace("%s", "48").replace("%i", "/tmp/model.glb").replace("%o", "/tmp/thumbnail.png");
    (command.split(' ').map(String::from).collect(), after("#   sudo install ~/.cargo/bin/belvedere ").into())
}

#[test]
fn the_thumbnailer_is_installed_where_gnomes_sandbox_sees_it() {
    let (command, folder) = thumbnailer();
    assert!(folder.starts_with("/usr/") && command[0] == format!("{folder}belvedere"));
}

#[test]
#[ignore = "needs user namespaces, which containers often forbid"]
fn the_thumbnailer_works_under_bubblewrap_with_gnomes_arguments() {
    let sandbox = Sandbox::new();
    let (command, folder) = thumbnailer();
    sandbox.write("tmp/model.glb", "");
    let mut bwrap = Command::new("bwrap");
    bwrap.args("--ro-bind /usr /usr --ro-bind /etc/ld.so.cache /etc/ld.so.cache".split(' '));
    for name in ["bin", "lib64", "lib", "sbin"] {
        bwrap.args(["--symlink", &format!("/usr/{name}"), &format!("/{name}")]);
    }
    bwrap.args("--proc /proc --dev /dev --chdir / --clearenv --unshare-all --die-with-parent".split(' '));
    bwrap
        .arg("--bind")
        .arg(sandbox.path("tmp"))
        .arg("/tmp")
        .arg("--ro-bind")
        .arg(sandbox.path("robot.glb"))
        .arg("/tmp/model.glb");
    // This stands in for installing it.
    bwrap.args(["--tmpfs", &folder, "--ro-bind", env!("CARGO_BIN_EXE_belvedere"), &format!("{folder}belvedere")]);
    Run::of(bwrap.args(command)).ok();
    let thumbnail = sandbox.image("tmp/thumbnail.png");
    assert_eq!((thumbnail[(0, 0)][3], thumbnail[(24, 24)][3]), (0, 255));
}
