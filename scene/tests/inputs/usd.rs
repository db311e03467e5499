//! USD, as text, as a binary crate and as a package.

use std::io::Cursor;

use belvedere_scene::*;
use glam::{DVec3, Vec2};

use crate::common::*;

/// A stage in centimetres with Z up.
fn stage(prims: &str) -> String {
    format!("#usda 1.0\n(\nupAxis = \"Z\"\nstartTimeCode = 0\nendTimeCode = 48\n)\n{prims}\n")
}

/// An upright square of one metre, as two faces.
const SQUARE: &str = "point3f[] points = [(0, 0, 0), (100, 0, 0), (100, 0, 100), (0, 0, 100)]\n\
                      int[] faceVertexCounts = [3, 3]\nint[] faceVertexIndices = [0, 1, 2, 0, 2, 3]\n";

/// One face is red, and the other is textured. A variant moves it.
pub fn painted() -> String {
    stage(&format!(
        r#"def Xform "Thing" (
            customData = {{ dictionary notes = {{ int count = 3 }} }}
            variants = {{ string place = "near" }}
            prepend variantSets = "place"
        ) {{
            def Mesh "Square" {{
                {SQUARE}
                texCoord2f[] primvars:map = [(9, 9), (0.25, 1)] (interpolation = "faceVarying")
                int[] primvars:map:indices = [0, 0, 0, 1, 1, 1]
                rel material:binding = </Thing/Red>
                def GeomSubset "Upper" {{
                    int[] indices = [1]
                    rel material:binding = </Thing/Wood>
                }}
            }}
            def Material "Red" {{
                color3f inputs:paint = (1, 0, 0)
                token outputs:surface.connect = </Thing/Red/Surface.outputs:surface>
                def Shader "Surface" {{
                    uniform token info:id = "UsdPreviewSurface"
                    color3f inputs:diffuseColor.connect = </Thing/Red.inputs:paint>
                }}
            }}
            def Material "Wood" {{
                token outputs:surface.connect = </Thing/Wood/Surface.outputs:surface>
                def Shader "Surface" {{
                    uniform token info:id = "UsdPreviewSurface"
                    color3f inputs:diffuseColor.connect = </Thing/Wood/Image.outputs:rgb>
                    float inputs:roughness.connect = </Thing/Wood/Image.outputs:r>
                }}
                def Shader "Image" {{
                    asset inputs:file = @../maps/a.png@
                    float2 inputs:st.connect = </Thing/Wood/Tiling.outputs:result>
                }}
                def Shader "Tiling" {{
                    float2 inputs:scale = (2, 1)
                    float2 inputs:in.connect = </Thing/Wood/Reader.outputs:result>
                }}
                def Shader "Reader" {{
                    string inputs:varname = "map"
                }}
            }}
            variantSet "place" = {{
                "near" {{ }}
                "far" {{
                    double3 xformOp:translate.timeSamples = {{ 0: (500, 0, 0), 48: (700, 0, 0) }}
                    uniform token[] xformOpOrder = ["xformOp:translate"]
                }}
            }}
        }}"#
    ))
}

pub fn binary(text: &str) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    openusd::usdc::CrateWriter::write(&openusd::usda::parse(text).unwrap(), &mut file).unwrap();
    file.into_inner()
}

#[test]
fn a_referenced_layer_brings_its_materials_from_a_folder_or_a_package() {
    let root = stage(r#"def "A" (prepend payload = @parts/deep/thing.usd@</Thing>) { }"#);
    for layer in [painted().into_bytes(), binary(&painted())] {
        let files: [(&str, &[u8]); 3] =
            [("a.usda", root.as_bytes()), ("parts/deep/thing.usd", &layer), ("parts/maps/a.png", &png(9))];
        let nested = stage(r#"def "B" (prepend references = @inner.usdz@</A>) { }"#);
        let scenes = [
            open(&files),
            open(&[("a.usdz", &zipped(&files))]),
            open(&[("a.zip", &zipped(&files))]),
            open(&[("b.usda", nested.as_bytes()), ("inner.usdz", &zipped(&files))]),
        ];
        for scene in scenes {
            assert_box(scene.subject(), [0.0; 3], [1.0, 1.0, 0.0]);
            let [lower, upper] = &faces(&scene)[..] else { panic!("it has two faces") };
            assert_eq!((codes(&scene), lower.color), (vec![], RED));
            let [color, finish] = [TextureSlot::BaseColor, TextureSlot::MetallicRoughness]
                .map(|slot| upper.material.texture(slot).unwrap());
            assert_eq!(color.transform.transform_point2(upper.uvs[0][0]), Vec2::new(0.5, 0.0));
            assert_eq!(
                [color, finish].map(|used| scene.textures()[used.texture as usize].levels[0][0]),
                [[9, 0, 0, 255], [255, 9, 255, 255]]
            );
        }
    }
}

#[test]
fn a_variant_and_a_time_can_be_chosen() {
    for file in [painted().into_bytes(), binary(&painted())] {
        let load = |variant: &str, time| {
            open_with(
                &[("a.usd", &file)],
                &LoadOptions { variant: Some(variant.into()), time, ..LoadOptions::default() },
            )
        };
        assert_box(load("far", None).unwrap().subject(), [5.0, 0.0, 0.0], [6.0, 1.0, 0.0]);
        assert_box(load("place=far", Some(1.0)).unwrap().subject(), [6.0, 0.0, 0.0], [7.0, 1.0, 0.0]);
        assert!(load("other", None).unwrap_err().to_string().contains("\"place=near\""));
    }
}

#[test]
fn instances_share_a_mesh_and_what_is_not_rendered_is_left_out() {
    let far = "double3 xformOp:translate = (0, 0, 900)\nuniform token[] xformOpOrder = [\"xformOp:translate\"]";
    let text = stage(&format!(
        r#"class "Tile" {{ def Mesh "Square" {{ {SQUARE}
            color3f[] primvars:displayColor = [(0, 1, 0)] }} }}
        def "A" (instanceable = true
            inherits = </Tile>) {{ }}
        def "B" (instanceable = true
            inherits = </Tile>) {{ double3 xformOp:translate = (0, 100, 0)
            uniform token[] xformOpOrder = ["xformOp:translate"] }}
        def PointInstancer "Many" {{
            rel prototypes = </Many/Box>
            int[] protoIndices = [0, 0, 0]
            point3f[] positions = [(250, 50, 50), (350, 50, 50), (0, 0, 900)]
            int64[] invisibleIds = [2]
            def Cube "Box" {{ double size = 100 }}
        }}
        def Sphere "Guide" {{ {far}
            uniform token purpose = "guide" }}
        def Sphere "Proxy" {{ {far}
            uniform token purpose = "proxy" }}
        def Sphere "Hidden" {{ {far}
            token visibility = "invisible" }}
        def Sphere "Inactive" (active = false) {{ {far} }}"#
    ));
    let scene = open(&[("a.usda", text.as_bytes())]);
    assert_box(scene.subject(), [0.0, 0.0, -1.0], [4.0, 1.0, 0.0]);
    assert_eq!((scene.geometry().meshes.len(), scene.instances().len()), (2, 4));
    assert_near(area_of(&scene, GREEN), 2.0, 1e-6);
}

pub fn skinned() -> String {
    let at = |height: u32| format!("((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, {height}, 1))");
    stage(&format!(
        r#"def SkelRoot "Root" {{
            rel skel:skeleton = </Root/Bones>
            def Skeleton "Bones" {{
                uniform token[] joints = ["hip", "hip/head"]
                uniform matrix4d[] bindTransforms = [{0}, {1}]
                uniform matrix4d[] restTransforms = [{0}, {1}]
                rel skel:animationSource = </Root/Nod>
            }}
            def SkelAnimation "Nod" {{
                uniform token[] joints = ["hip/head"]
                float3[] translations.timeSamples = {{ 0: [(0, 0, 300)] }}
            }}
            def Mesh "Square" {{
                {SQUARE}
                uniform token[] skel:joints = ["hip/head", "hip"]
                int[] primvars:skel:jointIndices = [1, 1, 0, 0] (elementSize = 1)
                float[] primvars:skel:jointWeights = [1, 1, 1, 1] (elementSize = 1)
            }}
        }}"#,
        at(0),
        at(100)
    ))
}

#[test]
fn a_skin_follows_its_animation_and_solids_have_their_size() {
    assert_box(open(&[("a.usda", skinned().as_bytes())]).subject(), [0.0; 3], [1.0, 3.0, 0.0]);
    let solid = |kind: &str| {
        let text = stage(&format!(
            "def {kind} \"A\" {{\ndouble radius = 100\ndouble height = 400\nuniform token axis = \"X\"\n}}"
        ));
        open(&[("a.usda", text.as_bytes())])
    };
    for (kind, length, area_over_pi) in
        [("Cylinder", 4.0, 10.0), ("Capsule", 6.0, 12.0), ("Sphere", 2.0, 4.0), ("Cone", 4.0, 1.0 + 17_f64.sqrt())]
    {
        assert!(solid(kind).subject().size().abs_diff_eq(DVec3::new(length, 2.0, 2.0), 1e-4), "{kind}");
        assert_near(area(&solid(kind)), area_over_pi * std::f64::consts::PI, 0.01);
    }
}

#[test]
fn a_materialx_document_gives_its_colour() {
    let root = stage(&format!(
        "def Mesh \"A\" {{\n{SQUARE}rel material:binding = </A/Looks/Paint>\n\
         def \"Looks\" (references = @a.mtlx@</MaterialX/Materials>) {{ }}\n}}"
    ));
    let document =
        br#"<materialx><nodegraph name="G"><constant name="c"><input name="value" value="0, 0, 1"/></constant>
        <output name="color" nodename="c"/></nodegraph>
        <standard_surface name="S"><input name="base_color" nodegraph="G" output="color"/></standard_surface>
        <surfacematerial name="Paint"><input name="surfaceshader" nodename="S"/></surfacematerial></materialx>"#;
    assert_eq!(faces(&open(&[("a.usda", root.as_bytes()), ("a.mtlx", document)]))[0].color, BLUE);
}

#[test]
fn layers_outside_the_root_are_not_read() {
    let root = stage(r#"def "A" (references = @../thing.usda@</Thing>) { }"#);
    let layer = painted();
    let folder = folder(&[("in/a.usda", root.as_bytes()), ("thing.usda", layer.as_bytes())]);
    let path = folder.path().join("in/a.usda");
    let message = load(&path, &LoadOptions::default()).unwrap_err().to_string();
    assert!(message.contains("\"../thing.usda\"") && message.contains("--asset-root"), "{message}");
    let widened = LoadOptions { asset_root: Some(folder.path().into()), ..LoadOptions::default() };
    assert_eq!(load(&path, &widened).unwrap().primitive_count(), 2);

    let partly = format!("{root}def Cube \"B\" {{ }}");
    assert_eq!(codes(&open(&[("a.usda", partly.as_bytes())])), ["missing-part"]);
}

#[test]
fn damage_is_named() {
    assert_refused("a.usda", &painted().as_bytes()[..900], "does not parse");
    assert_refused("a.usdc", &binary(&painted())[..900], "truncated");
    assert_refused("a.usda", painted().replace("2, 3]", "2, 4]").as_bytes(), "point 4");
    for level in ["def \"A\" {", "def \"A\" { #}\n", "def \"A\" (doc = '}') {"] {
        assert_refused("a.usda", stage(&level.repeat(100_000)).as_bytes(), "levels of prims or brackets");
    }
    assert_refused("a.usda", stage("def PointInstancer \"A\" {\nrel prototypes = </A>\n}").as_bytes(), "cycle");
}

#[test]
fn instances_inherit_a_display_colour_and_a_variant_needs_no_default() {
    let copy = |name: &str, color: &str| {
        format!(
            "def \"{name}\" (instanceable = true\nreferences = </Tile>) {{\ncolor3f[] primvars:displayColor = [({color})]\n}}\n"
        )
    };
    let tile = format!("class \"Tile\" {{\ndef Mesh \"Square\" {{\n{SQUARE}}}\n}}\n");
    let scene = open(&[("a.usda", stage(&(tile + &copy("A", "1, 0, 0") + &copy("B", "0, 0, 1"))).as_bytes())]);
    assert_eq!([RED, BLUE].map(|color| area_of(&scene, color).round()), [1.0; 2]);

    let unselected = stage(&format!(
        "def \"A\" (variantSets = \"kind\") {{\nvariantSet \"kind\" = {{\n\"one\" {{\ndef Mesh \"B\" {{\n{SQUARE}}}\n}}\n}}\n}}"
    ));
    let options = LoadOptions { variant: Some("one".into()), ..LoadOptions::default() };
    assert_near(area(&open_with(&[("a.usda", unselected.as_bytes())], &options).unwrap()), 1.0, 1e-6);
}

#[test]
fn the_root_of_a_zipped_stage_is_the_layer_that_no_other_names() {
    let geometry = stage(&format!("def Mesh \"A\" {{\n{SQUARE}}}"));
    let root = stage("def \"B\" (references = @../geo.usda@</A>) {}").replace("1.0\n", "1.0 \n");
    let scene = open(&[("a.zip", &zipped(&[("geo.usda", geometry.as_bytes()), ("a/top.usda", root.as_bytes())]))]);
    assert_eq!(scene.contents().nodes[0].name, "B");
}

#[test]
fn an_empty_type_hides_no_other_and_an_mdl_program_is_named() {
    let prims = format!(
        r#"class Mesh "Tile" {{
            {SQUARE}
        }}
        def "A" (references = </Tile>
            typeName = "") {{
            rel material:binding = </Paint>
        }}
        def Material "Paint" {{
            token outputs:mdl:surface.connect = </Paint/Program.outputs:out>
            def Shader "Program" {{
                asset info:mdl:sourceAsset = @paint.mdl@
            }}
        }}"#
    );
    let scene = open(&[("a.usda", stage(&prims).as_bytes())]);
    assert_eq!((area(&scene).round(), codes(&scene)), (1.0, vec!["missing-material"]));
}

#[test]
fn explicit_items_count_in_a_list_that_is_not_marked_explicit() {
    // A list op's first byte, and the count of its one item.
    const ONE_EXPLICIT_ITEM: [u8; 9] = [0b11, 1, 0, 0, 0, 0, 0, 0, 0];
    let mut file = binary(&painted());
    let headers: Vec<usize> = (0..file.len()).filter(|&at| file[at..].starts_with(&ONE_EXPLICIT_ITEM)).collect();
    assert!(!headers.is_empty());
    headers.iter().for_each(|&at| file[at] = 0b10);
    assert_eq!(faces(&open(&[("a.usdc", &file)]))[0].color, RED);
}

#[test]
fn a_stray_brace_is_refused_in_a_path_and_harmless_in_a_string() {
    let bound = stage(&format!("def Mesh \"A\" {{\n{SQUARE}rel material:binding = </Lo}}oks/Red>\n}}"));
    assert_refused("a.usda", bound.as_bytes(), "stray brace");

    let named = stage(&format!("def \"A}}B\" (doc = \":}}\") {{\ndef Mesh \"C\" {{\n{SQUARE}}}\n}}"));
    assert_eq!(faces(&open(&[("a.usda", named.as_bytes())])).len(), 2);

    // The library cannot write such a name.
    let mut file = binary(&named.replace("A}B", "Q7Z"));
    let name = file.windows(3).position(|bytes| bytes == b"Q7Z").unwrap();
    file[name + 1] = b'}';
    assert_refused("a.usdc", &file, "stray brace");
}
