//! Real models against what transformers and timm compute. The first run downloads about 1.2 GB of weights.

mod common;
#[path = "common/each_isa.rs"]
mod each_isa;

use belvedere_inference::*;
use common::*;
use each_isa::test_each_isa;
use safetensors::Dtype;

test_each_isa!(siglip_images_match_transformers, a_score_depends_on_neither_its_batch_nor_the_threads);

fn score(files: &ModelFiles, prompts: &Prompts) -> Scores {
    CpuScorer::new(files, prompts, Precision::F32).unwrap().score(&tiles(), &[0, 1, 2], true)
}

fn siglip_images_match_transformers(set: InstructionSet) {
    let files = locate(DEFAULT_MODEL);
    let expected = reference("siglip.images");
    for (precision, min_cosine) in [(Precision::F32, 0.9999), (Precision::Int8, 0.99)] {
        let scorer = CpuScorer::with_instructions(&files, &Prompts::default(), precision, set).unwrap();
        println!("{}", scorer.describe());
        let scores = scorer.score(&tiles(), &[0, 1, 2], true);
        assert_aligned(&scores.embeddings, &expected, scores.dimension, min_cosine);
    }
}

#[test]
fn siglip_texts_match_transformers() {
    let texts: Vec<&str> = serde_json::from_str(include_str!("data/texts.json")).unwrap();
    let embeddings = embed_texts(&locate(DEFAULT_MODEL), &texts).unwrap();
    assert_aligned(&embeddings.concat(), &reference("siglip.texts"), 768, 0.9999);
}

#[test]
fn classifiers_match_transformers_and_timm() {
    for (model, name) in [("google/vit-base-patch16-224", "transformers"), (TIMM_VIT, "timm")] {
        let scores = score(&locate(model), &Prompts::default());
        assert_aligned(&scores.embeddings, &reference(&format!("{name}.images")), scores.dimension, 0.9999);
        assert_close(&scores.scores, &reference(&format!("{name}.scores")), 1e-3);
    }
}

#[test]
fn a_two_class_head_gives_the_probability_of_class_one() {
    let mut tensors = read_tensors(locate(TIMM_VIT).path());
    for (name, kept) in [("head.weight", 2 * 192), ("head.bias", 2)] {
        let (shape, values) = tensors.get_mut(name).unwrap();
        shape[0] = 2;
        values.truncate(kept);
    }
    let config = r#"{"architecture": "vit_tiny_patch16_224",
                     "pretrained_cfg": {"mean": [0.311, 0.321, 0.342], "std": [0.076, 0.079, 0.096]}}"#;
    for (dtype, tolerance) in [(Dtype::F32, 1e-3), (Dtype::F16, 1e-2), (Dtype::BF16, 5e-2)] {
        let folder = write_model(config, &tensors, dtype);
        let scores = score(&locate(&folder), &Prompts::default()).scores;
        assert_close(&scores, &reference("two_classes.scores"), tolerance);
    }
}

#[test]
fn prompts_steer_the_score() {
    let files = locate(DEFAULT_MODEL);
    let texts = |text: &str| vec![text.to_owned()];
    let squares = "a checkerboard pattern";
    let rings = "concentric circles";
    let prompts =
        |wanted, avoid| Prompts { subject: Subject::World, wanted: texts(wanted), avoid: texts(avoid), head: None };
    let first = score(&files, &prompts(squares, rings));
    let second = score(&files, &prompts(rings, squares));
    assert!(first.scores[1] > first.scores[0].max(first.scores[2]), "{:?}", first.scores);
    assert!(second.scores[2] > second.scores[0].max(second.scores[1]), "{:?}", second.scores);

    let error = CpuScorer::new(&files, &prompts(" ?! ", rings), Precision::Auto).err().unwrap();
    assert!(matches!(error, Error::EmptyPrompt(_)), "{error}");
}

#[test]
fn the_default_model_in_a_folder_needs_no_text_tower() {
    // Without a tokenizer, only the stored vectors can supply the prompts.
    let files = locate(DEFAULT_MODEL);
    let folder = tempfile::tempdir().unwrap();
    for name in ["config.json", "model.safetensors"] {
        std::os::unix::fs::symlink(files.path().join(name), folder.path().join(name)).unwrap();
    }
    for subject in [Subject::World, Subject::Object] {
        let prompts = Prompts { subject, ..Prompts::default() };
        assert!(CpuScorer::new(&locate(&folder), &prompts, Precision::Auto).is_ok());
    }
    let prompts = Prompts { avoid: vec!["fog".into()], ..Prompts::default() };
    let error = CpuScorer::new(&locate(&folder), &prompts, Precision::Auto).err().unwrap();
    assert!(error.to_string().contains("tokenizer.json"), "{error}");
}

fn a_score_depends_on_neither_its_batch_nor_the_threads(set: InstructionSet) {
    let files = locate(TIMM_VIT);
    let tiles = tiles();
    let pools = [1, 2, 7].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    for precision in [Precision::F32, Precision::Auto] {
        let scorer = CpuScorer::with_instructions(&files, &Prompts::default(), precision, set).unwrap();
        let alone = pools[0].install(|| scorer.score(&tiles[224 * 224 * 4..], &[0], true));
        for (pool, indices) in pools.iter().zip([&[0, 1][..], &[2, 0, 1], &[1]]) {
            let batch = pool.install(|| scorer.score(&tiles, indices, true));
            assert_eq!(batch.scores.last(), alone.scores.last());
            assert!(batch.embeddings.ends_with(&alone.embeddings));
        }
        assert_eq!(scorer.score(&tiles, &[], true), Scores { dimension: 192, ..Scores::default() });
    }
}

#[test]
fn merged_tokens_stay_near_the_reference_whatever_the_threads() {
    let scorer = CpuScorer::new(&locate(DEFAULT_MODEL), &Prompts::default(), Precision::Auto).unwrap();
    assert!(scorer.describe().ends_with("with merged tokens"));
    let [alone, split] = [1, 24].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| scorer.score(&tiles(), &[0, 1, 2], true))
    });
    assert_aligned(&alone.embeddings, &reference("siglip.images"), alone.dimension, 0.97);
    assert_eq!(alone, split);
}

#[test]
fn a_pytorch_checkpoint_scores_as_timm_does_with_panotrees_normalisation() {
    let files = locate(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/checkpoint.pth.tar"));
    let tiles: Vec<u8> = (0..2 * 8 * 8 * 4).map(|i| (i * 37 % 251) as u8).collect();
    let scores = CpuScorer::new(&files, &Prompts::default(), Precision::F32).unwrap().score(&tiles, &[0, 1], false);
    // As data/make_checkpoint.py prints them.
    assert_close(&scores.scores, &[0.647_509_3, 0.558_273_6], 1e-4);

    let whole = std::fs::read(files.path()).unwrap();
    for content in [&whole[..whole.len() / 2], b"version https://git-lfs.github.com/spec/v1\n", b""] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, content).unwrap();
        let error = CpuScorer::new(&locate(file.path()), &Prompts::default(), Precision::F32).err().unwrap();
        assert!(error.to_string().contains("not a whole PyTorch checkpoint"), "{error}");
    }
}
