//! 3MF, as the specification has it and as slicers save it.

use belvedere_scene::*;

use crate::common::*;

const RELATIONSHIPS: &str = r#"<Relationships><Relationship Target="/3D/main.model"/></Relationships>"#;

/// A right triangle with sides of one metre, that stands in the XZ plane.
fn mesh(attributes: &[&str]) -> String {
    let triangles: String = attributes.iter().map(|own| format!(r#"<triangle v1="0" v2="1" v3="2" {own}/>"#)).collect();
    let vertices = r#"<vertex x="0" y="0" z="0"/><vertex x="1000" y="0" z="0"/><vertex x="0" y="0" z="1000"/>"#;
    format!("<mesh><vertices>{vertices}</vertices><triangles>{triangles}</triangles></mesh>")
}

fn model(resources: &str, items: &str) -> String {
    let namespace = "http://schemas.microsoft.com/3dmanufacturing/core/2015/02";
    format!(
        r#"<?xml version="1.0"?><model xmlns="{namespace}"><resources>{resources}</resources><build>{items}</build></model>"#
    )
}

fn package(model: &str, others: &[(&str, &[u8])]) -> Vec<u8> {
    zipped(&[&[("_rels/.rels", RELATIONSHIPS.as_bytes()), ("3D/main.model", model.as_bytes())], others].concat())
}

/// Its mesh has a face with each kind of property, and a painted one.
pub fn colored() -> String {
    let groups = r##"<basematerials id="1"><base displaycolor="#FF0000"/><base displaycolor="#0000FF"/></basematerials>
        <m:colorgroup id="2"><m:color color="#00FF00FF"/></m:colorgroup>
        <m:texture2d id="3" path="/3D/a.png"/><m:texture2dgroup id="4" texid="3"><m:tex2coord u="0.25" v="1"/></m:texture2dgroup>
        <m:multiproperties id="5" pids="1 4"><m:multi pindices="1 0"/></m:multiproperties>"##;
    let mesh = mesh(&["", r#"p1="1""#, r#"pid="2" p1="0""#, r#"pid="5" p1="0""#, r#"paint_color="0C41C1C43""#]);
    let whole = r#"<object id="7"><components><component objectid="6" transform="1 0 0 0 1 0 0 0 1 0 5 0"/></components></object>"#;
    model(&format!(r#"{groups}<object id="6" pid="1" pindex="0">{mesh}</object>{whole}"#), r#"<item objectid="7"/>"#)
}

#[test]
fn colours_textures_and_units() {
    let clear = encoded([0; 4], image::ImageFormat::Png);
    let scene = open(&[("a.3mf", &package(&colored(), &[("3D/a.png", &clear)]))]);
    assert_box(scene.subject(), [0.0, 0.0, -0.005], [1.0, 1.0, -0.005]);
    for color in [RED, GREEN, BLUE] {
        assert_near(area_of(&scene, color), 0.5, 1e-6);
    }
    // A texture lies over the layer below it.
    let textured =
        faces(&scene).into_iter().find(|face| face.material.texture(TextureSlot::BaseColor).is_some()).unwrap();
    assert_eq!((textured.uvs[0][0], scene.textures()[0].levels[0][0]), (glam::Vec2::new(0.25, 0.0), [0, 0, 255, 255]));

    let inches = colored().replace("<model ", r#"<model unit="inch" "#);
    let wrapped = zipped(&[("prints/a.3mf", &package(&inches, &[]))]);
    assert_near(open(&[("a.zip", &wrapped)]).subject().size().y, 25.4, 1e-6);
}

#[test]
fn a_bambu_project_shows_one_plate_in_its_filaments_without_modifiers() {
    let component = |id: u8| format!(r#"<component p:path="/3D/Objects/a.model" objectid="{id}"/>"#);
    let objects = format!(r#"<object id="5"><components>{}{}</components></object>"#, component(1), component(2));
    let root = model(&objects, r#"<item objectid="5"/><item objectid="5" transform="1 0 0 0 1 0 0 0 1 9000 0 0"/>"#);
    // The side from the second corner to the third is halved. The half at the third is painted.
    let parts = format!(
        r#"<object id="1">{}</object><object id="2">{}</object>"#,
        mesh(&[r#"paint_color="00C1""#]),
        mesh(&[""])
    );
    let plate = |name: &str, instance: u8| {
        format!(
            r#"<plate><metadata key="plater_name" value="{name}"/><model_instance><metadata key="object_id" value="5"/>
            <metadata key="instance_id" value="{instance}"/></model_instance></plate>"#
        )
    };
    let settings = format!(
        r#"<config><object id="5"><metadata key="extruder" value="1"/><part id="2" subtype="negative_part"/>
        <part id="1" subtype="normal_part"><metadata key="extruder" value="2"/></part></object>{}{}</config>"#,
        plate("", 0),
        plate("Lid &amp; box", 1)
    );
    let file = package(
        &root,
        &[
            ("3D/Objects/a.model", model(&parts, "").as_bytes()),
            ("Metadata/model_settings.config", settings.as_bytes()),
            ("Metadata/project_settings.config", br##"{"filament_colour": ["#FF0000", "#00FF00", "#0000FF"]}"##),
        ],
    );
    let scene = open(&[("a.3mf", &file)]);
    assert_eq!(
        (codes(&scene), &scene.contents().scenes),
        (vec!["several-models"], &vec!["Plate 1".into(), "Lid & box".into()])
    );
    assert_box(scene.subject(), [0.0; 3], [1.0, 1.0, 0.0]);
    let is_upper = |face: &Face| face.middle().y > face.middle().x;
    assert!(faces(&scene).iter().all(|face| face.color == if is_upper(face) { BLUE } else { GREEN }));
    assert_near(area(&scene), 0.5, 1e-6);

    let second =
        open_with(&[("a.3mf", &file)], &LoadOptions { scene: Some("1".into()), ..LoadOptions::default() }).unwrap();
    assert_box(second.subject(), [9.0, 0.0, 0.0], [10.0, 1.0, 0.0]);
    assert_refused("a.3mf", &package(&root, &[]), "\"/3D/Objects/a.model\"");
}

#[test]
fn a_prusa_project_has_its_parts_in_one_mesh() {
    let mesh = mesh(&["", "", r#"slic3rpe:mmu_segmentation="4""#]);
    let settings = br#"<config><object id="1">
        <volume firstid="0" lastid="0"><metadata key="volume_type" value="SupportBlocker"/></volume>
        <volume firstid="1" lastid="2"><metadata key="extruder" value="2"/></volume></object></config>"#;
    let colors = b"; extruder_colour = \"\";#0000FF\n; filament_colour = #FF0000;#00FF00\n";
    let root = model(&format!(r#"<object id="1">{mesh}</object>"#), r#"<item objectid="1"/>"#);
    let scene = open(&[(
        "a.3mf",
        &package(&root, &[("Metadata/Slic3r_PE_model.config", settings), ("Metadata/Slic3r_PE.config", colors)]),
    )]);
    assert_eq!(Vec::from_iter(faces(&scene).iter().map(|face| face.color)), [RED, BLUE]);
}

#[test]
fn damage_and_components_that_multiply_out() {
    let refuse = |model: &str, cause: &str| assert_refused("a.3mf", &package(model, &[]), cause);
    refuse(&colored()[..900], "truncated");
    refuse(&colored().replace("v3=\"2\"", "v3=\"3\""), "vertex 3");
    refuse(&colored().replace("objectid=\"6\"", "objectid=\"7\""), "cycle");
    refuse(&colored().replace("objectid=\"6\"", "objectid=\"8\""), "object 8");
    let doubled = |id: u8| {
        format!(
            r#"<object id="{}"><components>{}</components></object>"#,
            id + 1,
            format!(r#"<component objectid="{id}"/>"#).repeat(2)
        )
    };
    let objects = format!(r#"<object id="0">{}</object>{}"#, mesh(&[""]), (0..60).map(doubled).collect::<String>());
    refuse(&model(&objects, r#"<item objectid="60"/>"#), "and the limit is");
}
