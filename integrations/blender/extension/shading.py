"""The snow's materials, for Cycles and EEVEE. Their constants are tuned by eye."""

import zlib
from typing import Any, Literal, TypeAlias

import bpy

import snowlay

Layer: TypeAlias = Literal["solid", "dusting", "ice", "wet"]

# The custom property that identifies a material or a mask, so that it is reused with the user's changes.
PURPOSE_PROPERTY = "snowlay_purpose"
# The property of a snow object that all sizes in its material are fractions of, in Blender's units.
SCALE_PROPERTY = "snowlay_scale"
# The animated property of a snow object that holds the fractional index of its current keyframe.
KEYFRAME_PROPERTY = "snowlay_keyframe"
# The attribute that holds the fraction of the surface that a dusting covers.
OPACITY_ATTRIBUTE = "opacity"
# The grain of deeper snow than this, in metres, is no coarser.
MAX_FEATURE_SIZE = 0.2
# The weights of subsurface scattering and of sparkle. Other materials have neither.
SHADING_WEIGHTS = {
    "snow": (1, 1),
    "powder": (1, 1),
    "wet": (1, 0.6),
    "slush": (1, 0),
    "flour": (0.5, 0),
    "sand": (0, 0.3),
}
ICE_REFRACTIVE_INDEX = 1.31
# Ice absorbs red light first, so blue travels furthest.
SCATTERING_RADII = (0.65, 0.82, 1.0)
EXTENSIONS = {"repeat": "REPEAT", "mirror": "MIRROR", "clamp": "EXTEND"}
MASK_PURPOSE = "mask"
COLUMN_WIDTH, ROW_HEIGHT = 220, 230


def list_opacity_attributes(keyframe_count: int) -> list[tuple[int, str]]:
    """Returns the first keyframe index and the name of each vector attribute that holds three keyframes' opacities."""
    return [(index, f"{OPACITY_ATTRIBUTE}_{index}") for index in range(0, keyframe_count, 3)]


class _TreeBuilder:
    """Builds a node tree. An input is given a constant, or an output to be linked to."""

    def __init__(self, tree: bpy.types.NodeTree) -> None:
        self.tree = tree
        tree.nodes.clear()

    def add_node(self, node_type: str, inputs: dict[Any, Any] | None = None, **properties: object) -> Any:
        """Returns the outputs of a new node, which is placed to the right of all its sources."""
        node = self.tree.nodes.new(f"ShaderNode{node_type}")
        for name, value in properties.items():
            setattr(node, name, value)
        left = 0.0
        for name, value in (inputs or {}).items():
            if isinstance(value, bpy.types.NodeSocket):
                self.tree.links.new(value, node.inputs[name])
                left = max(left, value.node.location.x + value.node.width + 40)
            else:
                node.inputs[name].default_value = value
        x = -(-left // COLUMN_WIDTH) * COLUMN_WIDTH
        row_index = sum(other != node and other.location.x == x for other in self.tree.nodes)
        node.location = (x, -row_index * ROW_HEIGHT)
        return node.outputs

    def add_math(self, operation: str, *values: Any, clamp: bool = False) -> Any:
        return self.add_node("Math", dict(enumerate(values)), operation=operation, use_clamp=clamp)[0]

    def add_vector_math(self, operation: str, *values: Any) -> Any:
        outputs = self.add_node("VectorMath", dict(enumerate(values)), operation=operation)
        return outputs["Value" if operation == "DOT_PRODUCT" else "Vector"]

    def add_object_property(self, name: str) -> Any:
        return self.add_node("Attribute", attribute_type="OBJECT", attribute_name=name)["Fac"]


def _build_sparkle(builder: _TreeBuilder, position: Any, weight: float) -> dict[str, Any]:
    """Returns the shader inputs of scattered crystals, each a small mirror with a random tilt."""
    crystals = builder.add_node("TexVoronoi", {"Vector": position, "Scale": 22.0})
    tilt = builder.add_vector_math("MULTIPLY_ADD", crystals["Color"], (2.4,) * 3, (-1.2,) * 3)
    normal = builder.add_vector_math("ADD", builder.add_node("NewGeometry")["Normal"], tilt)
    return {
        "Coat Weight": builder.add_math("MULTIPLY", builder.add_math("LESS_THAN", crystals["Distance"], 0.45), weight),
        "Coat Normal": builder.add_vector_math("NORMALIZE", normal),
        "Coat Roughness": 0.13,
        "Coat IOR": 1.6,
    }


def _build_solid(builder: _TreeBuilder, preset: str, position: Any, size: Any) -> dict[str, Any]:
    inputs: dict[str, Any] = {}
    if preset != "rain":
        grain = builder.add_node("TexNoise", {"Vector": position, "Scale": 5.0, "Detail": 4.0, "Roughness": 0.7})[0]
        bump = {"Height": grain, "Distance": builder.add_math("MULTIPLY", size, 0.06), "Strength": 0.4}
        inputs["Normal"] = builder.add_node("Bump", bump)[0]
    scattering, sparkle = SHADING_WEIGHTS.get(preset, (0, 0))
    if scattering:
        inputs["Subsurface Weight"], inputs["Subsurface Radius"] = scattering, SCATTERING_RADII
        inputs["Subsurface Scale"] = builder.add_math("MULTIPLY", size, 0.12)
    return inputs | (_build_sparkle(builder, position, sparkle) if sparkle else {})


def _build_opacity(builder: _TreeBuilder, keyframe_count: int) -> Any:
    """Returns the opacity of the vertices, interpolated linearly between the keyframes if there are any."""
    if not keyframe_count:
        return builder.add_node("Attribute", attribute_name=OPACITY_ATTRIBUTE)["Fac"]
    current_index, opacity = builder.add_object_property(KEYFRAME_PROPERTY), 0.0
    for index, name in list_opacity_attributes(keyframe_count):
        offsets = builder.add_vector_math("SUBTRACT", current_index, (index, index + 1, index + 2))
        weights = builder.add_vector_math("SUBTRACT", (1, 1, 1), builder.add_vector_math("ABSOLUTE", offsets))
        weights = builder.add_vector_math("MAXIMUM", weights, (0, 0, 0))
        opacities = builder.add_node("Attribute", attribute_name=name)["Vector"]
        opacity = builder.add_math("ADD", opacity, builder.add_vector_math("DOT_PRODUCT", weights, opacities))
    return opacity


def _build_speckles(builder: _TreeBuilder, position: Any, opacity: Any) -> Any:
    """Returns the alpha of procedural flakes that cover about the fraction `opacity` of a surface."""
    noise = builder.add_node("TexNoise", {"Vector": position, "Scale": 14.0, "Detail": 2.0, "Roughness": 0.7})[0]
    threshold = builder.add_node("MapRange", {0: noise, 1: 0.34, 2: 0.66, 3: 0.0, 4: 1.5})[0]
    return builder.add_math("SUBTRACT", builder.add_math("MULTIPLY", opacity, 2.5), threshold, clamp=True)


def _build_mask_test(builder: _TreeBuilder, mask: bpy.types.Image, wrap: str, opacity: Any) -> Any:
    """Returns the alpha test of the engine's masks, which show a texel where `opacity` exceeds 2 (1 - alpha)."""
    alpha = builder.add_node("TexImage", image=mask, extension=EXTENSIONS[wrap])["Alpha"]
    return builder.add_math("GREATER_THAN", opacity, builder.add_math("MULTIPLY_ADD", alpha, -2.0, 2.0))


class MaterialLibrary:
    """Finds the materials and the masks of earlier runs, and creates the missing ones."""

    def __init__(self) -> None:
        datablocks = (*bpy.data.materials, *bpy.data.images)
        self._datablocks = {block[PURPOSE_PROPERTY]: block for block in datablocks if PURPOSE_PROPERTY in block}

    def get_material(self, preset: str, layer: Layer, piece: snowlay.Mesh) -> bpy.types.Material:
        is_fading = len(piece.keyframes) > 1 and piece.keyframes[0].opacities.size > 0
        keyframe_count = len(piece.keyframes) if is_fading else 0
        mask = self._get_mask(piece.mask_png) if piece.mask_png else None
        labels = [{"solid": preset, "dusting": f"{preset} dusting", "ice": "ice", "wet": "wet fringe"}[layer]]
        labels += [f"{keyframe_count} keys"] if keyframe_count else []
        labels += [mask[PURPOSE_PROPERTY], piece.wrap] if mask else []
        if (purpose := " ".join(labels)) in self._datablocks:
            return self._datablocks[purpose]

        material = self._datablocks[purpose] = bpy.data.materials.new(f"Snowlay {purpose}")
        material[PURPOSE_PROPERTY], material.roughness = purpose, piece.roughness
        material.diffuse_color = (*piece.colour[:3], 0.3 if layer == "dusting" else piece.colour[3])
        if bpy.app.version < (5, 0):
            material.use_nodes = True
        builder = _TreeBuilder(material.node_tree)
        size = builder.add_object_property(SCALE_PROPERTY)
        position = builder.add_vector_math("DIVIDE", builder.add_node("TexCoord")["Object"], size)
        inputs: dict[str, Any] = {"Base Color": piece.colour, "Alpha": piece.colour[3], "Roughness": piece.roughness}
        inputs |= {"IOR": ICE_REFRACTIVE_INDEX, "Transmission Weight": piece.transmission}
        inputs |= _build_solid(builder, preset, position, size) if layer == "solid" else {}
        if layer == "wet":
            inputs["Alpha"] = builder.add_math("MULTIPLY", _build_opacity(builder, keyframe_count), piece.colour[3])
        elif mask:
            inputs["Alpha"] = _build_mask_test(builder, mask, piece.wrap, _build_opacity(builder, keyframe_count))
        elif layer == "dusting" or is_fading:
            inputs["Alpha"] = _build_speckles(builder, position, _build_opacity(builder, keyframe_count))
        # A random walk would leave through the underside, and make thin snow as dark as its support.
        shader = builder.add_node("BsdfPrincipled", inputs, subsurface_method="BURLEY")[0]
        builder.add_node("OutputMaterial", {"Surface": shader})
        return material

    def remove_unused_masks(self) -> None:
        """Deletes the masks that no snow shows, and their materials. A change of a support's maps gives a new mask."""
        for datablocks in (bpy.data.materials, bpy.data.images):
            masks = (block for block in datablocks if MASK_PURPOSE in block.get(PURPOSE_PROPERTY, "").split())
            for block in [block for block in masks if block.users == 0]:
                datablocks.remove(block)

    def _get_mask(self, png: bytes) -> bpy.types.Image:
        if (purpose := f"{MASK_PURPOSE} {zlib.crc32(png):08x}") not in self._datablocks:
            image = self._datablocks[purpose] = bpy.data.images.new(f"Snowlay {purpose}", 1, 1, alpha=True)
            image.pack(data=png, data_len=len(png))
            image[PURPOSE_PROPERTY], image.source, image.alpha_mode = purpose, "FILE", "CHANNEL_PACKED"
        return self._datablocks[purpose]
