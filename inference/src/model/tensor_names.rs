//! Maps the tensor names of SigLIP, transformers' ViT and timm's ViT to one [`Model`], checking every shape.

use super::architecture::{
    AttentionPool, Block, Encoder, Gelu, ImageTower, Linear, Mlp, Model, Norm, Patches, Scoring, Shape, TextTower,
};
use super::checkpoint::Checkpoint;
use super::config::{Normalisation, SiglipConfig, TimmConfig, TowerConfig};
use crate::error::Result;

/// What a layout calls the parts of a block.
struct BlockNames {
    attention_norm: &'static str,
    qkv: &'static [&'static str],
    projection: &'static str,
    mlp: MlpNames,
}

struct MlpNames {
    norm: &'static str,
    up: &'static str,
    down: &'static str,
}

/// What a classifier's layout calls the parts outside its blocks.
struct ClassifierNames {
    embedding: &'static str,
    positions: &'static str,
    class_token: &'static str,
    final_norm: &'static str,
    head: &'static str,
}

/// The default of transformers, for both SigLIP and ViT.
const DEFAULT_HEADS: usize = 12;
/// timm keeps an architecture in code, not in its config. Its plain sizes all have heads this wide.
const TIMM_HEAD_WIDTH: usize = 64;

const SIGLIP: BlockNames = BlockNames {
    attention_norm: "layer_norm1",
    qkv: &["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    projection: "self_attn.out_proj",
    mlp: MlpNames { norm: "layer_norm2", up: "mlp.fc1", down: "mlp.fc2" },
};

const TRANSFORMERS: BlockNames = BlockNames {
    attention_norm: "layernorm_before",
    qkv: &["attention.attention.query", "attention.attention.key", "attention.attention.value"],
    projection: "attention.output.dense",
    mlp: MlpNames { norm: "layernorm_after", up: "intermediate.dense", down: "output.dense" },
};

const TIMM: BlockNames = BlockNames {
    attention_norm: "norm1",
    qkv: &["attn.qkv"],
    projection: "attn.proj",
    mlp: MlpNames { norm: "norm2", up: "mlp.fc1", down: "mlp.fc2" },
};

pub fn siglip(file: &Checkpoint, config: &SiglipConfig, normalisation: Normalisation) -> Result<Model> {
    let tower =
        TowerReader::new(file, "vision_model.encoder.layers", &SIGLIP, &config.vision_config, 1e-6, Gelu::Tanh)?;
    let width = tower.shape.width;
    let positions = "vision_model.embeddings.position_embedding.weight";
    let [tokens, _] = file.shape(positions)?;
    let positions = file.tensor(positions, &[tokens, width])?.read()?;
    let encoder = tower.encoder("vision_model.post_layernorm")?;
    let mut image = tower.image("vision_model.embeddings.patch_embedding", positions, None, encoder, normalisation)?;
    image.pool = Some(tower.pool("vision_model.head")?);

    let tower = TowerReader::new(file, "text_model.encoder.layers", &SIGLIP, &config.text_config, 1e-6, Gelu::Tanh)?;
    let table = |name: &str| file.tensor(name, &[file.shape::<2>(name)?[0], tower.shape.width]);
    let text = TextTower {
        vocabulary: table("text_model.embeddings.token_embedding.weight")?,
        positions: table("text_model.embeddings.position_embedding.weight")?.read()?,
        encoder: tower.encoder("text_model.final_layer_norm")?,
        head: tower.linear("text_model.", &["head"], tower.shape.width, width)?,
    };
    Ok(Model { image, scoring: Scoring::ZeroShot(Box::new(text)), fingerprint: file.fingerprint()? })
}

pub fn transformers(file: &Checkpoint, config: &TowerConfig, normalisation: Normalisation) -> Result<Model> {
    let names = ClassifierNames {
        embedding: "vit.embeddings.patch_embeddings.projection",
        positions: "vit.embeddings.position_embeddings",
        class_token: "vit.embeddings.cls_token",
        final_norm: "vit.layernorm",
        head: "classifier",
    };
    TowerReader::new(file, "vit.encoder.layer", &TRANSFORMERS, config, 1e-12, Gelu::Erf)?
        .classifier(names, normalisation)
}

pub fn timm(file: &Checkpoint, config: &TimmConfig) -> Result<Model> {
    let name = &config.architecture;
    let parts: Vec<_> = name.split('_').collect();
    let plain = matches!(parts[..], ["vit", "tiny" | "small" | "base" | "large", patch, pixels]
        if patch.starts_with("patch") && pixels.parse::<u32>().is_ok());
    if !plain || config.global_pool.as_deref().is_some_and(|pool| pool != "token") {
        return Err(file.unsupported(format!("{name:?} is not a plain timm ViT that pools by class token")));
    }
    let [_, _, width] = file.shape("cls_token")?;
    let tower = TowerConfig { num_attention_heads: Some(width / TIMM_HEAD_WIDTH), ..TowerConfig::default() };
    let names = ClassifierNames {
        embedding: "patch_embed.proj",
        positions: "pos_embed",
        class_token: "cls_token",
        final_norm: "norm",
        head: "head",
    };
    TowerReader::new(file, "blocks", &TIMM, &tower, 1e-6, Gelu::Erf)?.classifier(names, config.pretrained_cfg)
}

/// Reads the parts of one transformer.
struct TowerReader<'a> {
    file: &'a Checkpoint,
    blocks: &'static str,
    names: &'static BlockNames,
    shape: Shape,
    depth: usize,
    epsilon: f32,
}

impl<'a> TowerReader<'a> {
    /// `epsilon` and `gelu` are the layout's defaults, which the config may override.
    fn new(
        file: &'a Checkpoint,
        blocks: &'static str,
        names: &'static BlockNames,
        config: &TowerConfig,
        epsilon: f32,
        gelu: Gelu,
    ) -> Result<Self> {
        let [hidden, width] = file.shape(&format!("{blocks}.0.{}.weight", names.mlp.up))?;
        let heads = config.num_attention_heads.unwrap_or(DEFAULT_HEADS);
        if width % 16 != 0 || hidden % 16 != 0 {
            return Err(file.unsupported(format!("its widths, {width} and {hidden}, are not multiples of 16")));
        }
        if !width.is_multiple_of(heads) {
            return Err(file.unsupported(format!("its width, {width}, does not divide into {heads} heads")));
        }

        let gelu = match config.hidden_act.as_deref() {
            None => gelu,
            Some("gelu") => Gelu::Erf,
            Some("gelu_pytorch_tanh" | "gelu_new" | "gelu_fast") => Gelu::Tanh,
            Some(other) => return Err(file.unsupported(format!("its activation is {other:?}, not a GELU"))),
        };
        let epsilon = config.layer_norm_eps.unwrap_or(epsilon);
        if !(epsilon > 0.0 && epsilon < 1.0) {
            return Err(file.unsupported(format!("its layer_norm_eps is {epsilon}")));
        }

        let present = |block: &usize| file.contains(&format!("{blocks}.{block}.{}.weight", names.attention_norm));
        let depth = config.num_hidden_layers.unwrap_or_else(|| (0..).take_while(present).count()).max(1);
        // A tensor that the forward pass would ignore, such as a layer scale, means another architecture.
        let count = file.names().iter().filter(|name| name.starts_with(&format!("{blocks}.0."))).count();
        if count != 2 * (5 + names.qkv.len()) {
            return Err(file.unsupported(format!("{blocks}.0 does not have the tensors of a plain transformer block")));
        }
        Ok(Self { file, blocks, names, shape: Shape { width, hidden, heads, gelu }, depth, epsilon })
    }

    fn vector(&self, name: &str, len: usize) -> Result<Vec<f32>> {
        self.file.tensor(name, &[len])?.read()
    }

    fn norm(&self, name: &str) -> Result<Norm> {
        let vector = |part| self.vector(&format!("{name}.{part}"), self.shape.width);
        Ok(Norm { gain: vector("weight")?, bias: vector("bias")?, epsilon: self.epsilon })
    }

    /// The layers called `names`, stacked into one with `outputs` outputs in all.
    fn linear(&self, prefix: &str, names: &[&str], inputs: usize, outputs: usize) -> Result<Linear> {
        let mut linear = Linear { inputs, bias: Vec::new(), parts: Vec::new() };
        let each = outputs / names.len();
        for name in names {
            linear.parts.push(self.file.tensor(&format!("{prefix}{name}.weight"), &[each, inputs])?);
            linear.bias.extend(self.vector(&format!("{prefix}{name}.bias"), each)?);
        }
        Ok(linear)
    }

    fn mlp(&self, prefix: &str, MlpNames { norm, up, down }: &MlpNames) -> Result<Mlp> {
        let Shape { width, hidden, .. } = self.shape;
        Ok(Mlp {
            norm: self.norm(&format!("{prefix}{norm}"))?,
            up: self.linear(prefix, &[up], width, hidden)?,
            down: self.linear(prefix, &[down], hidden, width)?,
        })
    }

    fn encoder(&self, final_norm: &str) -> Result<Encoder> {
        let names = self.names;
        let width = self.shape.width;
        let block = |index| {
            let prefix = format!("{}.{index}.", self.blocks);
            Ok(Block {
                attention_norm: self.norm(&format!("{prefix}{}", names.attention_norm))?,
                qkv: self.linear(&prefix, names.qkv, width, 3 * width)?,
                projection: self.linear(&prefix, &[names.projection], width, width)?,
                mlp: self.mlp(&prefix, &names.mlp)?,
            })
        };
        let blocks = (0..self.depth).map(block).collect::<Result<_>>()?;
        Ok(Encoder { shape: self.shape, blocks, final_norm: self.norm(final_norm)? })
    }

    fn pool(&self, name: &str) -> Result<AttentionPool> {
        let prefix = format!("{name}.");
        let width = self.shape.width;
        let weights = self.file.tensor(&format!("{prefix}attention.in_proj_weight"), &[3 * width, width])?;
        let bias = self.vector(&format!("{prefix}attention.in_proj_bias"), 3 * width)?;
        let rows = |first: usize, count: usize| Linear {
            inputs: width,
            bias: bias[first..first + count].to_vec(),
            parts: vec![weights.slice(first * width, count * width)],
        };
        Ok(AttentionPool {
            query: rows(0, width).apply(&self.file.tensor(&format!("{prefix}probe"), &[1, 1, width])?.read()?)?,
            kv: rows(width, 2 * width),
            projection: self.linear(&prefix, &["attention.out_proj"], width, width)?,
            mlp: self.mlp(&prefix, &MlpNames { norm: "layernorm", up: "mlp.fc1", down: "mlp.fc2" })?,
        })
    }

    fn image(
        &self,
        embedding: &str,
        mut positions: Vec<f32>,
        class_token: Option<Vec<f32>>,
        encoder: Encoder,
        normalisation: Normalisation,
    ) -> Result<ImageTower> {
        let width = self.shape.width;
        let weights = format!("{embedding}.weight");
        let [_, _, size, _] = self.file.shape(&weights)?;
        let tokens = positions.len() / width;
        let class_tokens = usize::from(class_token.is_some());
        let patches = Patches { size, per_side: (tokens - class_tokens).isqrt(), class_tokens, normalisation };
        if patches.per_side == 0 || patches.tokens() != tokens {
            return Err(self.file.unsupported(format!("its {tokens} positions are not a square grid of patches")));
        }
        if !normalisation.deviation.iter().all(|deviation| deviation.is_normal()) {
            return Err(self.file.unsupported("it divides pixels by a deviation of zero"));
        }

        let parts = vec![self.file.tensor(&weights, &[width, 3, size, size])?];
        let bias = self.vector(&format!("{embedding}.bias"), width)?;
        for ((position, class), bias) in positions.iter_mut().zip(class_token.unwrap_or_default()).zip(&bias) {
            *position += class - bias;
        }
        let embedding = Linear { inputs: patches.values(), bias, parts };
        Ok(ImageTower { patches, embedding, positions, encoder, pool: None })
    }

    fn classifier(&self, names: ClassifierNames, normalisation: Normalisation) -> Result<Model> {
        let ClassifierNames { embedding, positions, class_token, final_norm, head } = names;
        let width = self.shape.width;
        let [_, tokens, _] = self.file.shape(positions)?;
        let positions = self.file.tensor(positions, &[1, tokens, width])?.read()?;
        let class_token = self.file.tensor(class_token, &[1, 1, width])?.read()?;
        let [classes, _] = self.file.shape(&format!("{head}.weight"))?;
        Ok(Model {
            image: self.image(embedding, positions, Some(class_token), self.encoder(final_norm)?, normalisation)?,
            scoring: Scoring::Classifier(self.linear("", &[head], width, classes)?),
            fingerprint: self.file.fingerprint()?,
        })
    }
}
