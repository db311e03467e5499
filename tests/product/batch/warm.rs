//! The process that a site keeps.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::*;

#[test]
fn each_line_is_answered_before_the_next_is_sent() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("batch - -o out {TINY}"));
    let mut batch = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut answers = BufReader::new(batch.stdout.take().unwrap()).lines();
    for (id, content) in [("a", pyramid(0)), ("b", String::new()), ("c", pyramid(1))] {
        sandbox.write(&format!("{id}/model.obj"), &content);
        writeln!(batch.stdin.as_mut().unwrap(), "{}", json!({"id": id, "scene": format!("{id}/model.obj")})).unwrap();
        let answer: Record = serde_json::from_str(&answers.next().unwrap().unwrap()).unwrap();
        assert_eq!((&*answer.id, answer.pictures.len()), (id, usize::from(!content.is_empty())));
        assert!(answer.pictures.iter().all(|name| sandbox.path(&file_of("out", &answer, name)).exists()));
    }
    drop(batch.stdin.take());
    assert_eq!(batch.wait().unwrap().code(), Some(1));
}
