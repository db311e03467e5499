//! Vision transformers with seeded random weights, for machines that cannot download real ones.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::json;
use tempfile::TempDir;

/// Uniform numbers in -1..1, from a linear congruential generator.
pub fn noise(seed: u64) -> impl Iterator<Item = f32> {
    let next =
        |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407));
    std::iter::successors(Some(seed), next).skip(2).map(|state| (state >> 40) as f32 / (1 << 23) as f32 - 1.0)
}

/// Tiles of noise, each with a colour of its own so that their embeddings differ.
pub fn tiles(seed: u64, count: usize, size: u32) -> Vec<u8> {
    let bytes = 4 * size.pow(2) as usize;
    let tints: Vec<f32> = noise(!seed).take(4 * count).collect();
    (0..count * bytes)
        .zip(noise(seed))
        .map(|(i, n)| (128.0 + 80.0 * tints[i / bytes * 4 + i % 4] + 45.0 * n) as u8)
        .collect()
}

/// A model's dimensions.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "the usual meanings")]
pub struct VitSizes {
    pub depth: usize,
    pub width: usize,
    pub heads: usize,
    pub hidden: usize,
    pub patch: usize,
    /// Patches along a tile's side.
    pub across: usize,
}

/// About as small as a model can be.
pub const SMALL: VitSizes = VitSizes { depth: 2, width: 64, heads: 1, hidden: 80, patch: 4, across: 3 };
/// ViT-B/16, the default model's image tower.
pub const BASE: VitSizes = VitSizes { depth: 12, width: 768, heads: 12, hidden: 3072, patch: 16, across: 14 };

/// A model that is yet to be written.
pub struct SeededVit {
    /// The text of config.json.
    pub config: String,
    /// Each tensor's shape and values, by name.
    pub tensors: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
    sizes: VitSizes,
}

impl SeededVit {
    /// In timm's layout, where heads are always 64 wide.
    pub fn classifier(sizes: VitSizes, classes: usize) -> Self {
        let VitSizes { width, patch, across, .. } = sizes;
        let config = r#"{"architecture": "vit_tiny_patch16_224",
                         "pretrained_cfg": {"mean": [0.3, 0.4, 0.5], "std": [0.2, 0.3, 0.4]}}"#;
        let mut model = Self { config: config.into(), tensors: BTreeMap::new(), sizes };
        model.add("cls_token", &[1, 1, width], 0.0, 0.5);
        model.add("pos_embed", &[1, 1 + across * across, width], 0.0, 0.5);
        model.linear("patch_embed.proj", &[width, 3, patch, patch]);
        for block in (0..sizes.depth).map(|index| format!("blocks.{index}")) {
            model.norm(&format!("{block}.norm1"));
            model.linear(&format!("{block}.attn.qkv"), &[3 * width, width]);
            model.linear(&format!("{block}.attn.proj"), &[width, width]);
            model.mlp(&block, "norm2");
        }
        model.norm("norm");
        model.linear("head", &[classes, width]);
        model
    }

    /// A SigLIP. Its text tower has one block, and reads letter by letter.
    pub fn siglip(sizes: VitSizes) -> Self {
        let VitSizes { width, heads, patch, across, .. } = sizes;
        let tower = format!(r#"{{"num_attention_heads": {heads}}}"#);
        let config = format!(r#"{{"model_type": "siglip", "vision_config": {tower}, "text_config": {tower}}}"#);
        let mut model = Self { config, tensors: BTreeMap::new(), sizes };
        for (tower, tokens, depth) in [("vision_model", across * across, sizes.depth), ("text_model", 8, 1)] {
            model.add(&format!("{tower}.embeddings.position_embedding.weight"), &[tokens, width], 0.0, 0.5);
            for block in (0..depth).map(|index| format!("{tower}.encoder.layers.{index}")) {
                model.norm(&format!("{block}.layer_norm1"));
                for part in ["q", "k", "v", "out"] {
                    model.linear(&format!("{block}.self_attn.{part}_proj"), &[width, width]);
                }
                model.mlp(&block, "layer_norm2");
            }
        }
        model.linear("vision_model.embeddings.patch_embedding", &[width, 3, patch, patch]);
        model.norm("vision_model.post_layernorm");
        model.add("vision_model.head.probe", &[1, 1, width], 0.0, 1.0);
        model.add("vision_model.head.attention.in_proj_weight", &[3 * width, width], 0.0, 1.6 / (width as f32).sqrt());
        model.add("vision_model.head.attention.in_proj_bias", &[3 * width], 0.0, 0.1);
        model.linear("vision_model.head.attention.out_proj", &[width, width]);
        model.mlp("vision_model.head", "layernorm");
        model.add("text_model.embeddings.token_embedding.weight", &[32, width], 0.0, 1.0);
        model.norm("text_model.final_layer_norm");
        model.linear("text_model.head", &[width, width]);
        model
    }

    /// Writes the model's files into a new temporary folder.
    pub fn write(&self) -> TempDir {
        let folder = tempfile::tempdir().and_then(|folder| self.write_to(folder.path()).map(|()| folder));
        folder.expect("a temporary folder can be written")
    }

    /// Writes the model's files into `folder`.
    pub fn write_to(&self, folder: &Path) -> io::Result<()> {
        let views = self.tensors.iter().map(|(name, (shape, values))| {
            (name, TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(values)).expect("the shape fits"))
        });
        safetensors::serialize_to_file(views, None, &folder.join("model.safetensors")).map_err(io::Error::other)?;
        let tokens = ["<pad>", "</s>", "<unk>"].map(String::from).into_iter().chain(('a'..='z').map(String::from));
        let ended = json!([{"Sequence": {"id": "A", "type_id": 0}}, {"SpecialToken": {"id": "</s>", "type_id": 0}}]);
        let tokenizer = json!({
            "version": "1.0",
            "added_tokens": [],
            "model": {"type": "Unigram", "unk_id": 2, "vocab": tokens.map(|token| (token, 0.0)).collect::<Vec<_>>()},
            "post_processor": {
                "type": "TemplateProcessing",
                "single": ended,
                "pair": [ended[0], ended[1], {"Sequence": {"id": "B", "type_id": 0}}],
                "special_tokens": {"</s>": {"id": "</s>", "ids": [1], "tokens": ["</s>"]}},
            },
        });
        std::fs::write(folder.join("tokenizer.json"), tokenizer.to_string())?;
        std::fs::write(folder.join("config.json"), &self.config)
    }

    /// Adds or replaces a tensor, whose values lie within `spread` of `centre`.
    pub fn add(&mut self, name: &str, shape: &[usize], centre: f32, spread: f32) {
        let values = noise(self.tensors.len() as u64).take(shape.iter().product()).map(|n| centre + spread * n);
        self.tensors.insert(name.to_owned(), (shape.to_vec(), values.collect()));
    }

    /// Strong enough that attention is far from uniform.
    fn linear(&mut self, name: &str, shape: &[usize]) {
        let inputs: usize = shape[1..].iter().product();
        self.add(&format!("{name}.weight"), shape, 0.0, 2.5 / (inputs as f32).sqrt());
        self.add(&format!("{name}.bias"), &shape[..1], 0.0, 0.3);
    }

    fn norm(&mut self, name: &str) {
        self.add(&format!("{name}.weight"), &[self.sizes.width], 1.0, 0.3);
        self.add(&format!("{name}.bias"), &[self.sizes.width], 0.0, 0.2);
    }

    fn mlp(&mut self, parent: &str, norm: &str) {
        let VitSizes { width, hidden, .. } = self.sizes;
        self.norm(&format!("{parent}.{norm}"));
        self.linear(&format!("{parent}.mlp.fc1"), &[hidden, width]);
        self.linear(&format!("{parent}.mlp.fc2"), &[width, hidden]);
    }
}
