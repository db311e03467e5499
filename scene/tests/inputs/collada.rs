//! COLLADA.

use belvedere_scene::*;
use glam::DVec3;

use crate::common::*;

/// In centimetres, with Z up: a square of two metres with a square hole, placed twice, and a triangle that a joint moves.
pub const DAE: &str = r##"<?xml version="1.0"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit meter="0.01"/><up_axis>Z_UP</up_axis></asset>
<library_images><image id="image"><init_from>file:///C:/My%20Files/a.png</init_from></image></library_images>
<library_effects>
 <effect id="red"><profile_COMMON><technique><lambert><diffuse><color>1 0 0 1</color></diffuse>
  <transparent opaque="RGB_ZERO"><color>0.75 0.75 0.75 1</color></transparent></lambert></technique></profile_COMMON></effect>
 <effect id="wood"><profile_COMMON>
  <newparam sid="surface"><surface type="2D"><init_from>image</init_from></surface></newparam>
  <newparam sid="sampler"><sampler2D><source>surface</source></sampler2D></newparam>
  <technique><phong><diffuse><texture texture="sampler" texcoord="uv"/></diffuse><transparency><float>0</float></transparency></phong></technique>
 </profile_COMMON></effect>
</library_effects>
<library_materials>
 <material id="red"><instance_effect url="#red"/></material><material id="wood"><instance_effect url="#wood"/></material>
</library_materials>
<library_geometries>
 <geometry id="frame"><mesh>
  <source id="points"><float_array>0 0 0 200 0 0 200 0 200 0 0 200 50 0 50 150 0 50 150 0 150 50 0 150</float_array>
   <technique_common><accessor stride="3"/></technique_common></source>
  <vertices id="vertices"><input semantic="POSITION" source="#points"/></vertices>
  <polygons material="paint"><input semantic="VERTEX" source="#vertices" offset="0"/><ph><p>0 1 2 3</p><h>4 5 6 7</h></ph></polygons>
  <lines><input semantic="VERTEX" source="#vertices" offset="0"/><p>0 2</p></lines>
 </mesh></geometry>
 <geometry id="sail"><mesh>
  <source id="uvs"><float_array>0.25 1</float_array><technique_common><accessor stride="2"/></technique_common></source>
  <polylist material="cloth"><input semantic="VERTEX" source="#vertices" offset="0"/><input semantic="TEXCOORD" source="#uvs" offset="1"/>
   <vcount>3</vcount><p>0 0 1 0 3 0</p></polylist>
 </mesh></geometry>
</library_geometries>
<library_controllers><controller id="skin"><skin source="#sail">
 <source id="names"><Name_array>bone</Name_array></source>
 <source id="binds"><float_array>1 0 0 0 0 1 0 0 0 0 1 -100 0 0 0 1</float_array></source>
 <source id="weights"><float_array>1</float_array></source>
 <joints><input semantic="JOINT" source="#names"/><input semantic="INV_BIND_MATRIX" source="#binds"/></joints>
 <vertex_weights><input semantic="WEIGHT" source="#weights" offset="1"/><vcount>1 1 0 1</vcount><v>0 0 0 0 0 0</v></vertex_weights>
</skin></controller></library_controllers>
<library_animations><animation>
 <source id="times"><float_array>0 2</float_array></source><source id="heights"><float_array>200 400</float_array></source>
 <sampler id="rise"><input semantic="INPUT" source="#times"/><input semantic="OUTPUT" source="#heights"/></sampler>
 <channel source="#rise" target="joint/place.Z"/>
</animation></library_animations>
<library_cameras><camera id="eye"><optics><technique_common><perspective><yfov>30</yfov></perspective></technique_common></optics></camera></library_cameras>
<library_nodes><node id="window"><instance_geometry url="#frame">
 <bind_material><technique_common><instance_material symbol="paint" target="#red"/></technique_common></bind_material>
</instance_geometry></node></library_nodes>
<library_visual_scenes><visual_scene id="scene">
 <node name="left"><instance_node url="#window"/><instance_camera url="#eye"/></node>
 <node name="right"><matrix>1 0 0 300 0 1 0 0 0 0 1 0 0 0 0 1</matrix><rotate>0 0 1 90</rotate><instance_node url="#window"/></node>
 <node id="joint" sid="bone"><translate sid="place">0 0 200</translate></node>
 <node name="sail"><translate>5000 0 0</translate><instance_controller url="#skin">
  <bind_material><technique_common><instance_material symbol="cloth" target="#wood"/></technique_common></bind_material>
 </instance_controller></node>
</visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#scene"/></scene>
</COLLADA>"##;

#[test]
fn nodes_holes_materials_and_skins_in_a_folder_or_a_package() {
    let files: [(&str, &[u8]); 2] = [("models/a.dae", DAE.as_bytes()), ("models/a.png", &png(9))];
    for scene in [open(&files), open(&[("a.kmz", &zipped(&files))]), open(&[("a.zae", &zipped(&files))])] {
        assert_box(scene.subject(), [0.0, 0.0, -2.0], [3.0, 3.0, 0.0]);
        assert_near(area_of(&scene, RED), 6.0, 1e-6);
        assert_eq!((codes(&scene), scene.geometry().meshes.len(), scene.authored().cameras[0].fov), (vec![], 2, 30.0));

        let (frames, sails): (Vec<_>, Vec<_>) = faces(&scene).into_iter().partition(|face| face.color == RED);
        assert!((frames[0].material.base_color.w - 0.25).abs() < 1e-3);
        // A transparency of zero is an exporter's slip.
        assert_eq!(
            (sails[0].material.alpha, sails[0].uvs[0][0].x, scene.textures()[0].levels[0][0][0]),
            (AlphaMode::Opaque, 0.25, 9)
        );
        assert!(sails[0].corners.iter().any(|corner| corner.abs_diff_eq(DVec3::Y, 1e-6)));
    }
}

#[test]
fn the_load_options_apply() {
    let load = |options| open_with(&[("a.dae", DAE.as_bytes())], &options).unwrap().subject();
    assert_box(
        load(LoadOptions { time: Some(1.0), hide: vec!["right".into()], ..LoadOptions::default() }),
        [0.0; 3],
        [2.0, 4.0, 0.0],
    );
    assert_box(load(y_up()), [0.0; 3], [3.0, 2.0, 3.0]);
}

#[test]
fn odd_text_loads_and_damage_is_named() {
    let clean = faces(&open(&[("a.dae", DAE.as_bytes())]));
    for text in
        [DAE.replace("0.", "0,"), DAE.replace('\n', "\r") + "\0\0", format!("\u{feff}{}", DAE.replace("left", "R & D"))]
    {
        assert_eq!(faces(&open(&[("a.dae", text.as_bytes())])), clean);
    }
    assert_refused("a.dae", &DAE.as_bytes()[..2000], "truncated");
    assert_refused("a.dae", DAE.replace("0 1 2 3", "0 1 2 8").as_bytes(), "index 8 is out of range");
    assert_refused(
        "a.dae",
        DAE.replace("<node id=\"window\">", "<node id=\"window\"><instance_node url=\"#window\"/>").as_bytes(),
        "cycle",
    );
    assert_refused("a.dae", format!("<COLLADA>{}", "<node>".repeat(20_000)).as_bytes(), "levels of nodes");
    let outside = open(&[("a.dae", DAE.replace("\"#frame", "\"parts.dae#frame").as_bytes()), ("a.png", &png(1))]);
    assert_eq!(codes(&outside), ["missing-part"]);
}

#[test]
fn comments_change_nothing_and_a_reference_to_nothing_is_named() {
    let faces_of = |text: &str| faces(&open(&[("a.dae", text.as_bytes()), ("a.png", &png(1))]));
    assert_eq!(
        faces_of(&DAE.replace("<float_array>0 0 0 ", "<float_array><!-- x <y> -->0 0 0<!---->\n")),
        faces_of(DAE)
    );
    let dangling = DAE.replace("<geometry id=\"frame\"", "<geometry id=\"other\"");
    assert_eq!(codes(&open(&[("a.dae", dangling.as_bytes()), ("a.png", &png(1))])), ["missing-part"]);
}
