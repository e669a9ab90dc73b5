//! USD layers as text.

use snowlay::io::Document;
use snowlay::scene::Scene;

use crate::fixtures::{expect_parse_error, parse_document};

/// The attributes of a horizontal square of 1 by 1, which faces +Y.
pub const SQUARE: &str = r#"
    uniform token subdivisionScheme = "none"
    point3f[] points = [(0, 0, 0), (0, 0, 1), (1, 0, 1), (1, 0, 0)]
    int[] faceVertexCounts = [4]
    int[] faceVertexIndices = [0, 1, 2, 3]
"#;

/// A layer in metres with the further stage `metadata`.
pub fn format_layer(metadata: &str, body: &str) -> String {
    format!("#usda 1.0\n(\nmetersPerUnit = 1\n{metadata}\n)\n{body}\n")
}

/// `header` is the text between `def` and the prim's body, such as `Xform "a" (active = false)`.
pub fn define(header: &str, body: &str) -> String {
    format!("def {header} {{\n{body}\n}}\n")
}

pub fn define_square(name: &str, attributes: &str) -> String {
    define(&format!("Mesh \"{name}\""), &format!("{SQUARE}{attributes}"))
}

pub fn translate([x, y, z]: [i32; 3]) -> String {
    format!("double3 xformOp:translate = ({x}, {y}, {z})\nuniform token[] xformOpOrder = [\"xformOp:translate\"]\n")
}

pub fn parse_stage(body: &str) -> Document {
    parse_document("a.usda", format_layer("", body))
}

pub fn expect_stage_error(body: &str) -> String {
    expect_parse_error("a.usda", format_layer("", body))
}

pub fn list_object_names(scene: &Scene) -> Vec<&str> {
    scene.objects.iter().map(|object| object.name.as_str()).collect()
}

/// A square with a material whose UsdPreviewSurface has `inputs`. It can connect to `/Paint/Map`, which reads `file`.
pub fn define_painted_square(inputs: &str, file: &str) -> String {
    let primvars = r#"rel material:binding = </Paint>
        texCoord2f[] primvars:tiles = [(0, 0), (1, 1)] (interpolation = "faceVarying")
        int[] primvars:tiles:indices = [0, 0, 1, 1]"#;
    define_square("Sign", primvars)
        + &format!(
            r#"def Material "Paint" {{
            token outputs:surface.connect = </Paint/Surface.outputs:surface>
            string inputs:uvName = "tiles"
            def Shader "Surface" {{
                uniform token info:id = "UsdPreviewSurface"
                token outputs:surface
                {inputs}
            }}
            def Shader "Map" {{
                uniform token info:id = "UsdUVTexture"
                asset inputs:file = @{file}@
                float2 inputs:st.connect = </Paint/Tiling.outputs:result>
                float3 outputs:rgb
                float outputs:a
            }}
            def Shader "Tiling" {{
                uniform token info:id = "UsdTransform2d"
                float2 inputs:in.connect = </Paint/Reader.outputs:result>
                float2 inputs:scale = (2, 3)
                float2 outputs:result
            }}
            def Shader "Reader" {{
                uniform token info:id = "UsdPrimvarReader_float2"
                string inputs:varname.connect = </Paint.inputs:uvName>
                float2 outputs:result
            }}
        }}"#
        )
}

pub const TEXTURED_INPUTS: &str = "color3f inputs:diffuseColor.connect = </Paint/Map.outputs:rgb>
    float inputs:opacity.connect = </Paint/Map.outputs:a>
    float inputs:opacityThreshold = 0.25";
