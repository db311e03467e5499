//! Writes glTF. The document is plain JSON, so a test can make it as odd or as wrong as it likes.

use std::io::Cursor;

use belvedere_scene::{LoadOptions, MeshData, Scene, Topology};
use glam::Vec3;
use serde_json::{Value, json};

/// A document and its one buffer. Each method that adds something returns its index.
#[derive(Clone, Debug)]
pub struct Gltf {
    /// Everything but the buffer's entry, which is added on writing.
    pub json: Value,
    /// The buffer.
    pub binary: Vec<u8>,
}

impl Default for Gltf {
    fn default() -> Self {
        Self { json: json!({"asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": []}]}), binary: Vec::new() }
    }
}

impl Gltf {
    /// Adds `item` to the top-level array `list`.
    pub fn push(&mut self, list: &str, item: Value) -> usize {
        append(&mut self.json[list], item)
    }

    /// Adds a node at the root of the first scene.
    pub fn root(&mut self, node: Value) -> usize {
        let index = self.push("nodes", node);
        append(&mut self.json["scenes"][0]["nodes"], index.into());
        index
    }

    /// Adds a buffer view.
    pub fn view(&mut self, bytes: &[u8]) -> usize {
        let view = json!({"buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len()});
        self.binary.extend(bytes);
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        self.push("bufferViews", view)
    }

    /// Adds an accessor of `values`, each made of one to four floats, or sixteen.
    pub fn floats<T: bytemuck::Pod>(&mut self, values: &[T]) -> usize {
        let shape = *["SCALAR", "VEC2", "VEC3", "VEC4"].get(size_of::<T>() / 4 - 1).unwrap_or(&"MAT4");
        let view = self.view(bytemuck::cast_slice(values));
        self.push("accessors", json!({"bufferView": view, "componentType": 5126, "count": values.len(), "type": shape}))
    }

    /// Adds a mesh of one primitive.
    pub fn mesh(&mut self, mesh: &MeshData, material: Option<usize>) -> usize {
        let positions = self.floats(&mesh.positions);
        let corner = |pick: fn(Vec3, Vec3) -> Vec3| mesh.positions.iter().copied().reduce(pick).unwrap_or_default();
        self.json["accessors"][positions]["min"] = json!(corner(Vec3::min));
        self.json["accessors"][positions]["max"] = json!(corner(Vec3::max));
        let view = self.view(bytemuck::cast_slice(&mesh.indices));
        let indices = json!({"bufferView": view, "componentType": 5125, "count": mesh.indices.len(), "type": "SCALAR"});
        let mode = match mesh.topology {
            Topology::Points => 0,
            Topology::Lines => 1,
            Topology::Triangles => 4,
        };
        let mut primitive =
            json!({"attributes": {"POSITION": positions}, "indices": self.push("accessors", indices), "mode": mode});
        let optional = [
            ("NORMAL", (!mesh.normals.is_empty()).then(|| self.floats(&mesh.normals))),
            ("TANGENT", (!mesh.tangents.is_empty()).then(|| self.floats(&mesh.tangents))),
            ("TEXCOORD_0", (!mesh.uvs[0].is_empty()).then(|| self.floats(&mesh.uvs[0]))),
            ("TEXCOORD_1", (!mesh.uvs[1].is_empty()).then(|| self.floats(&mesh.uvs[1]))),
            ("COLOR_0", (!mesh.colors.is_empty()).then(|| self.floats(&mesh.colors))),
        ];
        for (name, accessor) in optional.into_iter().filter(|attribute| attribute.1.is_some()) {
            primitive["attributes"][name] = accessor.into();
        }
        if material.is_some() {
            primitive["material"] = material.into();
        }
        self.push("meshes", json!({"primitives": [primitive]}))
    }

    /// Adds a white non-metal, which shows its mesh's vertex colours.
    pub fn vertex_color_material(&mut self, roughness: f32) -> usize {
        self.push("materials", json!({"pbrMetallicRoughness": {"metallicFactor": 0, "roughnessFactor": roughness}}))
    }

    /// Adds a texture, stored as PNG.
    pub fn texture(&mut self, image: &image::RgbaImage) -> usize {
        let mut png = Cursor::new(Vec::new());
        image.write_to(&mut png, image::ImageFormat::Png).expect("memory can be written to");
        let view = self.view(png.get_ref());
        let source = self.push("images", json!({"bufferView": view, "mimeType": "image/png"}));
        self.push("textures", json!({"source": source}))
    }

    /// The .gltf file, whose buffer is at `uri`.
    pub fn to_text(&self, uri: &str) -> String {
        self.with_buffer(json!({"byteLength": self.binary.len(), "uri": uri}))
    }

    /// The .glb file.
    pub fn to_glb(&self) -> Vec<u8> {
        let mut text = self.with_buffer(json!({"byteLength": self.binary.len()})).into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');
        let word = |value: usize| (value as u32).to_le_bytes();
        let header = [*b"glTF", word(2), word(28 + text.len() + self.binary.len()), word(text.len()), *b"JSON"];
        [header.as_flattened(), &text, &word(self.binary.len()), b"BIN\0", &self.binary].concat()
    }

    /// Loads the .glb file.
    pub fn load(&self, options: &LoadOptions) -> Result<Scene, belvedere_scene::Error> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("scene.glb");
        std::fs::write(&path, self.to_glb())?;
        belvedere_scene::load(&path, options).map_err(|error| error.cause)
    }

    /// The scene of a document that is known to be right.
    pub fn scene(&self) -> Scene {
        self.load(&LoadOptions::default()).unwrap_or_else(|error| panic!("{error}"))
    }

    fn with_buffer(&self, buffer: Value) -> String {
        let mut document = self.json.clone();
        document["buffers"] = json!([buffer]);
        document.to_string()
    }
}

fn append(list: &mut Value, item: Value) -> usize {
    let mut items = list.as_array_mut().map(std::mem::take).unwrap_or_default();
    items.push(item);
    let index = items.len() - 1;
    *list = Value::Array(items);
    index
}
