//! Damaged and foreign model folders give a typed error of one line.

mod common;

use std::fs;
use std::path::Path;

use belvedere_inference::*;
use belvedere_samples::seeded::{self, SMALL, SeededVit, VitSizes};
use common::locate;

#[track_caller]
fn load_error(folder: &Path, prompts: &Prompts) -> Error {
    let error = CpuScorer::new(&locate(folder), prompts, Precision::Auto).err().expect("the model is refused");
    assert_eq!(error.to_string().lines().count(), 1, "{error}");
    error
}

#[test]
fn damaged_files_are_named() {
    let folder = SeededVit::siglip(SMALL).write();
    for name in ["model.safetensors", "config.json", "tokenizer.json"] {
        let path = folder.path().join(name);
        let intact = fs::read(&path).unwrap();
        let cuts = [0, 5, 40, intact.len() / 2, intact.len() - 3].map(|length| intact[..length].to_vec());
        for bytes in cuts.into_iter().chain([b"version https://git-lfs\noid sha256:0\n".to_vec(), vec![0xff; 100]]) {
            fs::write(&path, bytes).unwrap();
            let error = load_error(folder.path(), &Prompts::default());
            assert!(matches!(&error, Error::Damaged { path: named, .. } if *named == path), "{error}");
        }
        fs::write(&path, intact).unwrap();
    }
}

#[test]
fn a_changed_header_byte_never_panics() {
    let folder = SeededVit::classifier(SMALL, 2).write();
    let path = folder.path().join("model.safetensors");
    let intact = fs::read(&path).unwrap();
    let header = 8 + usize::from(u16::from_le_bytes([intact[0], intact[1]]));
    let refused = (0..header).step_by(7).filter(|&index| {
        let mut bytes = intact.clone();
        bytes[index] ^= 1 << (index % 4);
        fs::write(&path, bytes).unwrap();
        CpuScorer::new(&locate(&folder), &Prompts::default(), Precision::Auto).is_err()
    });
    assert!(refused.count() > header / 8);
}

#[test]
fn weights_that_are_not_numbers_are_damage() {
    let mut model = SeededVit::classifier(SMALL, 2);
    model.tensors.get_mut("blocks.1.mlp.fc1.weight").unwrap().1[99] = f32::NAN;
    assert!(matches!(load_error(model.write().path(), &Prompts::default()), Error::Damaged { .. }));
}

#[test]
fn a_file_of_the_right_length_that_ends_in_zeros_is_damage() {
    for folder in [SeededVit::siglip(SMALL).write(), SeededVit::classifier(SMALL, 2).write()] {
        let path = folder.path().join("model.safetensors");
        let intact = fs::read(&path).unwrap();
        for zeros in [intact.len() / 2, intact.len() / 20, 64] {
            fs::write(&path, [&intact[..intact.len() - zeros], &vec![0; zeros]].concat()).unwrap();
            assert!(load_error(folder.path(), &Prompts::default()).to_string().contains("zeros in the place of"));
        }
    }
}

#[test]
fn only_the_users_own_prompts_are_reported_as_truncated() {
    // This model reads seven letters of any prompt.
    let folder = SeededVit::siglip(SMALL).write();
    let usual = Prompts::default();
    let scorer = CpuScorer::new(&locate(&folder), &usual, Precision::Auto).unwrap();
    let own = Prompts { avoid: vec!["fog".into(), "thunderstorm".into()], ..Prompts::default() };
    assert_eq!([&usual, &own].map(|prompts| scorer.prompt_notes(prompts).unwrap().truncation_warnings.len()), [0, 1]);
}

#[test]
fn foreign_models_are_usage_errors() {
    let changes: [fn(&mut SeededVit); 9] = [
        |model| model.config = r#"{"model_type": "bert"}"#.into(),
        |model| model.config = r#"{"model_type": "vit"}"#.into(),
        |model| model.config = r#"{"architecture": "vit_base_patch16_clip_224"}"#.into(),
        |model| model.config = "[]".into(),
        |model| model.config = model.config.replace("[0.2,", "[0,"),
        |model| drop(model.tensors.remove("head.bias")),
        |model| model.add("blocks.0.ls1.gamma", &[64], 1.0, 0.0),
        |model| model.add("blocks.1.attn.proj.weight", &[64, 32], 0.0, 1.0),
        |model| model.add("pos_embed", &[1, 12, 64], 0.0, 1.0),
    ];
    for change in changes {
        let mut model = SeededVit::classifier(SMALL, 2);
        change(&mut model);
        let error = load_error(model.write().path(), &Prompts::default());
        assert!(matches!(error, Error::Unsupported { .. }) && error.kind() == ErrorKind::Usage, "{error}");
    }
    let headless = SeededVit::siglip(VitSizes { heads: 0, ..SMALL }).write();
    for folder in [headless, tempfile::tempdir().unwrap()] {
        assert!(matches!(load_error(folder.path(), &Prompts::default()), Error::Unsupported { .. }));
    }
}

#[test]
fn a_classifier_takes_no_prompts() {
    let prompts = Prompts { avoid: vec!["fog".into()], ..Prompts::default() };
    let error = load_error(SeededVit::classifier(SMALL, 2).write().path(), &prompts);
    assert!(matches!(error, Error::PromptsWithClassifier { .. }) && error.kind() == ErrorKind::Usage);
}

#[test]
fn weights_that_overflow_still_give_a_score_in_range() {
    let mut model = SeededVit::classifier(SMALL, 2);
    model.add("blocks.0.mlp.fc1.weight", &[SMALL.hidden, SMALL.width], 0.0, 3e38);
    for precision in [Precision::Auto, Precision::F32] {
        let scorer = CpuScorer::new(&locate(&model.write()), &Prompts::default(), precision).unwrap();
        let score = scorer.score(&seeded::tiles(0, 1, scorer.tile_size()), &[0], false).scores[0];
        assert!((0.0..=1.0).contains(&score));
    }
}
