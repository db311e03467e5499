//! Every struct that Rust shares with a shader has the same fields at the same offsets in the compiled SPIR-V.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem::offset_of;

use belvedere_shaders::*;

type Fields = BTreeMap<String, usize>;
type Named<T> = Vec<(String, T)>;

/// Each struct that has explicit offsets, by name, and each stride of an array of structs.
fn reflect(shader: &Shader) -> (Named<Fields>, Named<usize>) {
    const NAME: u32 = 5;
    const MEMBER_NAME: u32 = 6;
    const ARRAY: u32 = 28;
    const RUNTIME_ARRAY: u32 = 29;
    const DECORATE: u32 = 71;
    const MEMBER_DECORATE: u32 = 72;
    const ARRAY_STRIDE: u32 = 6;
    const OFFSET: u32 = 35;
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(shader.code);
    let text = |words: &[u32]| {
        std::ffi::CStr::from_bytes_until_nul(bytemuck::cast_slice(words)).unwrap().to_str().unwrap().to_owned()
    };
    let mut names = HashMap::new();
    let mut members = HashMap::new();
    let mut strides = HashMap::new();
    let mut structs = BTreeMap::<u32, Fields>::new();
    let mut arrays = Vec::new();
    let mut rest = &words[5..];
    while let [head, ..] = rest {
        let (instruction, next) = rest.split_at(*head as usize >> 16);
        match (head & 0xffff, &instruction[1..]) {
            (NAME, [id, name @ ..]) => drop(names.insert(*id, text(name))),
            (MEMBER_NAME, [id, member, name @ ..]) => drop(members.insert((*id, *member), text(name))),
            (DECORATE, &[id, ARRAY_STRIDE, stride]) => drop(strides.insert(id, stride as usize)),
            (MEMBER_DECORATE, &[id, member, OFFSET, offset]) => {
                structs.entry(id).or_default().insert(members[&(id, member)].clone(), offset as usize);
            }
            (ARRAY | RUNTIME_ARRAY, [id, element, ..]) => {
                arrays.extend(names.get(element).cloned().zip(strides.get(id).copied()));
            }
            _ => {}
        }
        rest = next;
    }
    (structs.into_iter().map(|(id, fields)| (names[&id].clone(), fields)).collect(), arrays)
}

macro_rules! layouts {
    ($($name:ident { $($field:ident)* })*) => {
        HashMap::from([$((
            stringify!($name),
            (size_of::<$name>(), Fields::from([$((stringify!($field).to_owned(), offset_of!($name, $field))),*])),
        )),*])
    };
}

#[test]
fn shared_structs_have_one_layout() {
    let rust = layouts! {
        TextureRecord { to_u layer to_v uv_set wrap array nearest }
        MaterialRecord {
            base_color emissive cutoff reflectance metallic roughness normal_scale occlusion_strength specular
            sheen_color sheen_roughness absorption thickness transmission ior clearcoat clearcoat_roughness
            clearcoat_normal_scale anisotropy anisotropy_direction iridescence iridescence_ior iridescence_thickness
            textures
        }
        LightRecord { position inverse_range color cone_slope direction cone_offset radius clearance }
        SkyRecord { zenith cloud_cover horizon haze_start ground haze_density glow }
        EmitterRecord { corner cumulative to_second density to_third strength radiance }
        PathRecord {
            fill fill_reach first_pixel lift_gain lift_limit gain min_samples lamp_count emitter_count emitted_power
            samples_sky sample_bits unlit_radiance bounce_strength bounce_saturation contact contact_reach
        }
        LightingRecord {
            irradiance sun_direction sun_color shadow_rows window ground picture sky shadow_texel line_width unit height
            light_count hides_glass shows_environment lights
        }
        ViewRecord { eye corner across down }
        Statistics { coverage back_faces near detail exposure brightness contrast depth }
        PostProcessConstants { background window size exposure_range exposure_base near splats }
        SplatPixel { front behind depth }
        Quad { texels color corner across down }
        ScreenConstants { size drawn sharpness }
        FarConstants { view focal radius near layer }
        DenoiseConstants { depths step near }
        InstanceRecord { mesh_from_render render_from_mesh root material features textures }
        TraceConstants {
            top_nodes top_items instances nodes triangles indices positions normals tangents uvs colors materials depths
            size near has_geometry sample_index
        }
    };
    let mut seen = BTreeSet::new();
    for shader in ALL {
        let (structs, arrays) = reflect(shader);
        for (name, fields) in structs.into_iter().filter(|found| rust.contains_key(&*found.0)) {
            assert_eq!(fields, rust[&*name].1, "{name} in {}", shader.name);
            seen.insert(name);
        }
        for (name, stride) in arrays {
            match rust.get(&*name) {
                Some((size, _)) => assert_eq!(stride, *size, "{name} in {}", shader.name),
                None if name == "PaddedMaterial" => assert_eq!(stride, constants::MATERIAL_STRIDE as usize),
                None => {}
            }
        }
    }
    assert_eq!(seen.len(), rust.len(), "only {seen:?} were found in the shaders");
}

#[test]
fn every_shader_is_valid_for_vulkan() {
    for shader in ALL {
        let path = format!("{}/{}.spv", env!("CARGO_TARGET_TMPDIR"), shader.name);
        std::fs::write(&path, shader.code).unwrap();
        let status = std::process::Command::new("spirv-val").args(["--target-env", "vulkan1.3", &path]).status();
        assert!(status.expect("spirv-val, from spirv-tools, is installed").success(), "{}", shader.name);
    }
}
