//! OBJ, STL, PLY, FBX and zip.

use belvedere_samples::robot;
use belvedere_scene::*;
use glam::{Vec3, Vec4};

use crate::common::*;

pub const OBJ: &str = "mtllib my cube.mtl\nv 0 0 0\nv 2 0 0\nv 2 2 0\nv 1 0.5 0\nv 0 2 0\nvt 0 0\n\
                       o wall\nusemtl red\nf 1/1 2/1 3/1 4/1 5/1\n";
pub const MTL: &str = "newmtl red\nKd 1 0 0\nd 0.5\n";
pub const PLY: &str = "ply\nformat ascii 1.0\nelement vertex 3\nproperty double x\nproperty double y\nproperty double z\n\
                       property uchar red\nproperty uchar green\nproperty uchar blue\nelement face 1\n\
                       property list uchar int vertex_indices\nend_header\n\
                       5000000 0 0 188 0 0\n5000000.01 0 0 188 0 0\n5000000 0.01 0 188 0 0\n3 0 1 2\n";
/// A triangle 300 cm high, in a file whose Z is up.
pub const FBX: &str = r#"; FBX 7.4.0 project file
FBXHeaderExtension: { FBXVersion: 7400
}
GlobalSettings: { Properties70: {
P: "UpAxis", "int", "Integer", "",2
P: "UpAxisSign", "int", "Integer", "",1
P: "FrontAxis", "int", "Integer", "",1
P: "FrontAxisSign", "int", "Integer", "",-1
P: "CoordAxis", "int", "Integer", "",0
P: "CoordAxisSign", "int", "Integer", "",1
P: "UnitScaleFactor", "double", "Number", "",1
} }
Objects: {
Geometry: 1, "Geometry::", "Mesh" {
Vertices: *9 { a: 0,0,0,100,0,0,0,0,300 }
PolygonVertexIndex: *3 { a: 0,1,-3 }
}
Model: 2, "Model::sail", "Mesh" { }
}
Connections: {
C: "OO",1,2
C: "OO",2,0
}
"#;

/// The robot's triangles, each corner put through `place`.
fn triangles(place: fn(Vec3) -> Vec3) -> Vec<[Vec3; 3]> {
    let scene = robot().scene();
    let geometry = scene.geometry();
    let mesh = &scene.geometry().meshes[0];
    geometry
        .mesh_indices(mesh)
        .as_chunks::<3>()
        .0
        .iter()
        .map(|corners| corners.map(|i| place(geometry.positions[i as usize])))
        .collect()
}

pub fn binary_stl(triangles: &[[Vec3; 3]]) -> Vec<u8> {
    let records = triangles.iter().flat_map(|corners| [&[0; 12], bytemuck::bytes_of(corners), &[0; 2]].concat());
    format!("{:80}", "solid made by a CAD program")
        .bytes()
        .chain((triangles.len() as u32).to_le_bytes())
        .chain(records)
        .collect()
}

pub fn text_stl(triangles: &[[Vec3; 3]]) -> String {
    let vertex = |corner: Vec3| format!("  VERTEX {:e} {} {}\r\n", corner.x, corner.y, corner.z);
    let facet = |corners: &[Vec3; 3]| {
        format!("facet normal nan 0 0\r\n outer loop\r\n{} endloop\r\nendfacet\r\n", corners.map(vertex).concat())
    };
    triangles
        .chunks(100)
        .map(|part| format!("solid\r\n{}endsolid\r\n", part.iter().map(facet).collect::<String>()))
        .collect()
}

fn binary_ply(triangles: &[[Vec3; 3]]) -> Vec<u8> {
    let header = format!(
        "ply\nformat binary_big_endian 1.0\nelement vertex {}\nproperty float x\nproperty float y\nproperty float z\n\
         element face {}\nproperty list uchar uint vertex_index\nend_header\n",
        triangles.len() * 3,
        triangles.len()
    );
    let vertices = bytemuck::cast_slice::<_, f32>(triangles).iter().flat_map(|value| value.to_be_bytes());
    let faces =
        (0..triangles.len() as u32).flat_map(|i| [3].into_iter().chain((3 * i..3 * i + 3).flat_map(u32::to_be_bytes)));
    header.bytes().chain(vertices).chain(faces).collect()
}

#[test]
fn stl_and_ply_stand_upright_whichever_way_they_were_saved() {
    let Bounds { min, max } = robot().scene().subject();
    for list in [triangles(|p| p), triangles(|p| Vec3::new(p.x, -p.z, p.y))] {
        for (name, bytes) in
            [("a.STL", binary_stl(&list)), ("a.stl", text_stl(&list).into()), ("a.ply", binary_ply(&list))]
        {
            let scene = open(&[(name, &bytes)]);
            assert_box(scene.subject(), min.into(), max.into());
            assert_eq!((scene.primitive_count(), material(&scene)), (list.len() as u64, &Material::default()));
        }
    }
    let options = LoadOptions { up: Some(Up::NegativeY), ..LoadOptions::default() };
    assert_eq!(open_with(&[("a.stl", &binary_stl(&triangles(|p| p)))], &options).unwrap().subject().min.y, -max.y);
}

#[test]
fn missing_normals_are_smooth_on_curves_and_sharp_at_edges_whatever_the_winding() {
    let list = |mesh: MeshData| -> Vec<[Vec3; 3]> {
        let corners = mesh.indices.as_chunks::<3>().0.iter().map(|corners| corners.map(|i| mesh.positions[i as usize]));
        corners.enumerate().map(|(i, [a, b, c])| if i % 3 == 0 { [a, c, b] } else { [a, b, c] }).collect()
    };
    let normals = |mesh| {
        let scene = open_with(&[("a.stl", &binary_stl(&list(mesh)))], &y_up()).unwrap();
        let unpack = |[x, y, z, _]: [i16; 4]| Vec3::new(x.into(), y.into(), z.into()) / 32767.0;
        Vec::from_iter(scene.geometry().normals.iter().copied().map(unpack).zip(scene.geometry().positions.clone()))
    };
    let cube = normals(shapes::cube());
    assert!(cube.len() >= 24 && cube.iter().all(|(normal, _)| normal.abs().max_element() == 1.0));

    // Only the triangles with no area, at the two poles, may be left without a normal.
    let (missing, smooth): (Vec<_>, Vec<_>) =
        normals(shapes::sphere(32)).into_iter().partition(|(normal, _)| *normal == Vec3::ZERO);
    assert!(missing.iter().all(|(_, point)| point.y.abs() > 0.98));
    assert!(smooth.len() >= 32 * 15 && smooth.iter().all(|(normal, point)| normal.dot(*point).abs() > 0.999));
}

#[test]
fn ply_keeps_its_colours_and_its_precision_with_or_without_faces() {
    let cloud = PLY.replace("face 1", "face 0").replace("3 0 1 2\n", "");
    for (text, topology) in [
        (PLY.replace("element v", "Made in 2008\nelement v").replace('\n', "\r\n"), Topology::Triangles),
        (cloud, Topology::Points),
    ] {
        let scene = open_with(&[("a.ply", text.as_bytes())], &y_up()).unwrap();
        assert_box(scene.subject(), [5e6, 0.0, 0.0], [5e6 + 0.01, 0.01, 0.0]);
        assert_eq!((scene.geometry().meshes[0].topology, material(&scene).base_color), (topology, Vec4::ONE));
        assert!((f32::from(scene.geometry().colors[0][0]) / 65535.0 - 0.503).abs() < 0.002);
    }
}

#[test]
fn obj_has_concave_faces_materials_and_textures() {
    let utf16: Vec<u8> = format!("\u{feff}{OBJ}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for obj in [OBJ.into(), format!("\u{feff}{}", OBJ.replace('\n', "\r\n")).into_bytes(), utf16] {
        let scene = open(&[("a.obj", &obj), ("my cube.mtl", MTL.as_bytes())]);
        assert_eq!(
            (material(&scene).base_color, material(&scene).alpha),
            (Vec4::new(1.0, 0.0, 0.0, 0.5), AlphaMode::Blend)
        );
        let triangles = scene.geometry().mesh_indices(&scene.geometry().meshes[0]).as_chunks::<3>().0.iter();
        let areas = triangles
            .map(|t| t.map(|i| scene.geometry().positions[i as usize]))
            .map(|[a, b, c]| (b - a).cross(c - a).length() / 2.0);
        assert_eq!(areas.sum::<f32>(), 2.5);
    }
    let tga = encoded([7, 8, 9, 255], image::ImageFormat::Tga);
    for line in ["map_Kd \"old wood.tga\"", "map_Kd -s 1 1 1 old wood.tga", "map_Kd C:\\Users\\me\\OLD WOOD.TGA"] {
        let mtl = format!("newmtl red\n{line}\nmap_d mask.png\n");
        let mask = encoded([64, 64, 64, 255], image::ImageFormat::Png);
        let scene = open(&[
            ("a.obj", OBJ.as_bytes()),
            ("my cube.mtl", mtl.as_bytes()),
            ("old wood.tga", &tga),
            ("mask.png", &mask),
        ]);
        assert_eq!(texel(&scene), Some([7, 8, 9, 64]), "{line}");
    }
    let bare = open(&[("a.obj", OBJ.as_bytes())]);
    assert_eq!((codes(&bare), material(&bare)), (vec!["missing-material"], &Material::default()));
    assert_eq!(open(&[("scan.obj", b"v 0 0 0\nv 1 0 0\nv 0 1 1")]).geometry().meshes[0].topology, Topology::Points);
}

#[test]
fn fbx_follows_its_own_axes_and_units() {
    assert_box(open(&[("a.fbx", FBX.as_bytes())]).subject(), [0.0; 3], [1.0, 3.0, 0.0]);
    assert_box(open_with(&[("a.fbx", FBX.as_bytes())], &y_up()).unwrap().subject(), [0.0; 3], [1.0, 0.0, 3.0]);
}

#[test]
fn an_archive_gives_its_best_model_or_the_one_that_is_named() {
    let small = textured("Wood.png").to_glb();
    let large = robot().to_glb();
    let files: [(&str, &[u8]); 5] = [
        ("__MACOSX/._a.glb", &[0; 200_000]),
        ("source/small.glb", &small),
        ("source/large.glb", &large),
        ("source/other.fbx", FBX.as_bytes()),
        ("maps/4k/wood.png", &png(77)),
    ];
    let zip = zipped(&files);
    let entry = |name: &str| LoadOptions { entry: Some(name.into()), ..LoadOptions::default() };
    assert_eq!(open(&[("a.zip", &zip)]).subject(), robot().scene().subject());
    assert_eq!(texel(&open_with(&[("a.zip", &zip)], &entry("small.glb")).unwrap()), Some([77, 0, 0, 255]));
    assert!(open_with(&[("a.zip", &zip)], &entry("x.glb")).unwrap_err().to_string().contains("\"source/other.fbx\""));

    let wrapped = zipped(&[("source/inner.zip", &zipped(&[("a.glb", &small)])), ("textures/wood.png", &png(5))]);
    assert_eq!(texel(&open(&[("a.zip", &wrapped)])), Some([5, 0, 0, 255]));
    // Nothing beside the archive is read.
    assert_eq!(codes(&open(&[("a.zip", &zipped(&[("a.glb", &small)])), ("Wood.png", &png(5))])), ["missing-texture"]);
    assert_refused("a.zip", &zipped(&[("readme.txt", b"hello")]), "a zip archive with no model");
}

#[test]
fn an_outlier_does_not_lay_an_stl_on_its_side() {
    let outlier = [Vec3::new(0.0, 0.0, -5000.0), Vec3::new(9.0, 0.0, -5000.0), Vec3::new(0.0, 9.0, -5000.0)];
    let Bounds { min, max } = robot().scene().subject();
    assert_box(
        open(&[("a.stl", &binary_stl(&[triangles(|p| p), vec![outlier]].concat()))]).subject(),
        min.into(),
        max.into(),
    );
}

#[test]
fn a_library_finds_its_images_beside_it_and_a_lone_cutout_counts() {
    let obj = b"mtllib mats/a.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n";
    let grey = encoded([60, 60, 60, 255], image::ImageFormat::Png);
    let load = |mtl: &str| {
        open(&[("a.obj", obj), ("mats/a.mtl", mtl.as_bytes()), ("mats/red.png", &png(200)), ("mats/grey.png", &grey)])
    };
    let scene = load("newmtl m\nmap_Kd red.png\nmap_d gone.png\n");
    assert!(texel(&scene) == Some([200, 0, 0, 255]) && scene.warnings().iter().any(|w| w.message.contains("gone.png")));
    assert_eq!(texel(&load("newmtl m\nmap_d grey.png\n")), Some([255, 255, 255, 60]));
}

#[test]
fn a_model_and_its_textures_may_come_in_two_inner_archives() {
    let model = zipped(&[("a.glb", &textured("wood.png").to_glb())]);
    let textures = zipped(&[("wood.png", &png(200)), ("notes", &belvedere_samples::seeded::tiles(1, 1, 64))]);
    let scene = open(&[("a.zip", &zipped(&[("model.zip", &model), ("textures.zip", &textures)]))]);
    assert_eq!(texel(&scene), Some([200, 0, 0, 255]));
}
