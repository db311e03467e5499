//! What a node carries besides a mesh: a camera, a light or a collider.

use glam::{DAffine3, DVec3, Vec3};
use serde_json::Value;

use super::accessor::Accessors;
use super::schema::Node;
use crate::{Bounds, Camera, Light, SceneBuilder};

pub fn add_camera(accessors: &Accessors, node: &Node, transform: &DAffine3, builder: &mut SceneBuilder) {
    let document = accessors.document;
    let fov = node.camera.and_then(|camera| document.cameras.get(camera)?["perspective"]["yfov"].as_f64());
    builder.authored.cameras.extend(fov.and_then(|fov| Camera::from_transform(transform, fov.to_degrees())));
}

pub fn add_light(accessors: &Accessors, node: &Node, transform: &DAffine3, builder: &mut SceneBuilder) {
    let source = item(&accessors.document.extensions["KHR_lights_punctual"]["lights"], &node.extensions.light["light"]);
    builder.authored.lights.extend(source.and_then(|source| light(source, transform)));
}

fn item<'a>(list: &'a Value, index: &Value) -> Option<&'a Value> {
    list.get(index.as_u64()? as usize)
}

fn vector(value: &Value) -> Option<DVec3> {
    Some(DVec3::new(value[0].as_f64()?, value[1].as_f64()?, value[2].as_f64()?))
}

fn light(source: &Value, transform: &DAffine3) -> Option<Light> {
    let angle = |name: &str, default: f32| source["spot"][name].as_f64().map_or(default, |angle| angle as f32);
    let color = vector(&source["color"]).unwrap_or(DVec3::ONE) * source["intensity"].as_f64().unwrap_or(1.0);
    let light = Light {
        position: (source["type"] != "directional").then_some(transform.translation),
        direction: (transform.matrix3 * DVec3::NEG_Z).normalize_or(DVec3::NEG_Z),
        color: color.as_vec3().clamp(Vec3::ZERO, Vec3::splat(1e12)),
        range: source["range"].as_f64().filter(|&range| range > 0.0).unwrap_or(f64::INFINITY),
        cone: (source["type"] == "spot")
            .then(|| [angle("innerConeAngle", 0.0), angle("outerConeAngle", std::f32::consts::FRAC_PI_4)]),
    };
    (light.color != Vec3::ZERO && transform.is_finite()).then_some(light)
}

/// Whether the node is only a volume that sets off events.
pub fn is_trigger(node: &Node) -> bool {
    [&node.extensions.omi_body, &node.extensions.rigid_body]
        .iter()
        .any(|body| body["trigger"].is_object() && body["collider"].is_null())
}

/// What gives a collider its box.
pub enum Collider {
    Mesh(usize),
    Box(Bounds),
}

pub fn collider(accessors: &Accessors, node: &Node) -> Option<Collider> {
    let document = accessors.document;
    let geometry = &node.extensions.rigid_body["collider"]["geometry"];
    let shape =
        item(&document.extensions["OMI_physics_shape"]["shapes"], &node.extensions.omi_body["collider"]["shape"])
            .or(item(&document.extensions["KHR_implicit_shapes"]["shapes"], &geometry["shape"]))
            .map_or(geometry, |shape| &shape[shape["type"].as_str().unwrap_or_default()]);
    let of_node = || document.nodes.get(shape["node"].as_u64()? as usize)?.mesh;
    if let Some(mesh) = shape["mesh"].as_u64().map(|mesh| mesh as usize).or_else(of_node) {
        return Some(Collider::Mesh(mesh));
    }
    let radius = ["radius", "radiusBottom"].iter().find_map(|name| shape[name].as_f64()).unwrap_or(0.5);
    let round = DVec3::splat(radius).with_y(shape["height"].as_f64().map_or(radius, |height| height * 0.5));
    let half = vector(&shape["size"]).map_or(round, |size| size * 0.5);
    shape.is_object().then_some(Collider::Box(Bounds { min: -half, max: half }))
}

/// The box round a mesh that is not drawn, from its accessors' declared `min` and `max`.
pub fn mesh_bounds(accessors: &Accessors, mesh: usize) -> Bounds {
    let primitives = accessors.document.meshes.get(mesh).into_iter().flat_map(|mesh| &mesh.primitives);
    let positions = primitives.filter_map(|primitive| accessors.get(*primitive.attributes.get("POSITION")?).ok());
    let corners = positions.flat_map(|accessor| [&accessor.min, &accessor.max]).flatten();
    Bounds::of(corners.filter_map(|corner| serde_json::from_str(corner.get()).ok()))
}
