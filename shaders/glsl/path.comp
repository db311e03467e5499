#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_buffer_reference : require
// The path tracer, walking our own BVH.
#include "records.glsl"
#include "surface.glsl"
#include "lighting.glsl"
#include "canvas.glsl"
#include "traversal.glsl"
#include "path.glsl"
