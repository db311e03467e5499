//! MagicaVoxel.

use belvedere_scene::*;

use crate::common::*;

fn words(words: &[i32]) -> Vec<u8> {
    bytemuck::cast_slice(words).to_vec()
}

fn chunk(name: &str, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    [name.as_bytes(), &words(&[content.len() as i32, 0]), &content].concat()
}

fn dictionary(entries: &[[&str; 2]]) -> Vec<u8> {
    let strings =
        entries.as_flattened().iter().flat_map(|text| [&words(&[text.len() as i32]), text.as_bytes()].concat());
    words(&[entries.len() as i32]).into_iter().chain(strings).collect()
}

fn transform(id: i32, child: i32, own: &[[&str; 2]], frame: &[[&str; 2]]) -> Vec<u8> {
    chunk("nTRN", &[&words(&[id]), &dictionary(own), &words(&[child, -1, 0, 1]), &dictionary(frame)])
}

/// A slab of 4 by 2 red voxels, with a blue one on it.
fn file(more: &[Vec<u8>]) -> Vec<u8> {
    let voxels: Vec<u8> = (0..8).flat_map(|i| [i % 4, i / 4, 0, 1]).chain([0, 0, 1, 2]).collect();
    let palette = [&[255, 0, 0, 255, 0, 0, 255, 255][..], &[0; 1016]].concat();
    let model =
        [chunk("SIZE", &[&words(&[4, 2, 2])]), chunk("XYZI", &[&words(&[9]), &voxels]), chunk("RGBA", &[&palette])];
    let chunks = [&model, more].concat().concat();
    [b"VOX ", &words(&[200])[..], b"MAIN", &words(&[0, chunks.len() as i32]), &chunks].concat()
}

/// The model turned about Z and moved, and once more but hidden. Its blue is glass.
pub fn scene_file() -> Vec<u8> {
    file(&[
        transform(0, 1, &[], &[]),
        chunk("nGRP", &[&words(&[1, 0, 2, 2, 4])]),
        transform(2, 3, &[["_name", "slab"]], &[["_t", "10 0 1"], ["_r", "17"]]),
        chunk("nSHP", &[&words(&[3, 0, 1, 0, 0])]),
        transform(4, 3, &[["_hidden", "1"]], &[]),
        chunk("MATL", &[&words(&[2]), &dictionary(&[["_type", "_glass"], ["_trans", "0.5"]])]),
    ])
}

#[test]
fn a_model_has_only_its_outer_faces_merged_and_facing_out() {
    let scene = open(&[("a.vox", &file(&[]))]);
    assert_box(scene.subject(), [-2.0, -1.0, -1.0], [2.0, 1.0, 1.0]);
    assert_eq!((area_of(&scene, RED), area_of(&scene, BLUE), scene.primitive_count()), (27.0, 5.0, 24));
    assert_near(faces(&scene).iter().map(|face| face.middle().dot(face.vector_area()) / 3.0).sum(), 9.0, 1e-9);
}

#[test]
fn the_scene_graph_places_models_and_glass_hides_nothing() {
    let scene = open(&[("a.vox", &scene_file())]);
    assert_box(scene.subject(), [9.0, 0.0, -2.0], [11.0, 2.0, 2.0]);
    assert_eq!((area_of(&scene, RED), &*scene.contents().nodes[0].name), (28.0, "slab"));
    assert!(faces(&scene).iter().all(|face| face.material.is_see_through() == (face.color == BLUE)));
}

#[test]
fn damage_is_named() {
    assert_refused("a.vox", &file(&[])[..70], "truncated");
    assert_refused("a.vox", &file(&[transform(0, 0, &[], &[]), chunk("nSHP", &[&words(&[1, 0, 1, 0, 0])])]), "cycle");
    assert_refused("a.vox", &file(&[[b"MAIN", &words(&[0, 12])[..], b"MAIN", &[0; 8]].concat()]), "nested");
    assert_eq!(open(&[("a.vox", &file(&[]))]).contents().format, Some(FileFormat::Vox));
}
