"""Generic registration, for comparison where it is installed: pip install open3d kiss-matcher"""

from importlib import import_module
from importlib.util import find_spec

import numpy as np

from canthus.geometry.rigid import rigid

FEATURE_VOXEL_MM = 4.0


def _prepared(points, voxel_mm):
    open3d = import_module("open3d")
    cloud = open3d.t.geometry.PointCloud(points).to_legacy().voxel_down_sample(voxel_mm)
    cloud.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(20))
    cloud.orient_normals_towards_camera_location(cloud.get_center())
    return cloud


def _polished(moving, fixed, pose):
    methods = import_module("open3d").pipelines.registration
    clouds = [_prepared(points, FEATURE_VOXEL_MM / 2) for points in (moving, fixed)]
    for reach_mm in (2 * FEATURE_VOXEL_MM, 0.75 * FEATURE_VOXEL_MM):
        point_to_plane = methods.TransformationEstimationPointToPlane(methods.TukeyLoss(k=reach_mm / 2))
        pose = methods.registration_icp(*clouds, reach_mm, pose, point_to_plane).transformation
    return np.asarray(pose)


def _ransac(moving, fixed):
    open3d = import_module("open3d")
    open3d.utility.set_verbosity_level(open3d.utility.VerbosityLevel.Error)
    methods, tolerance_mm = open3d.pipelines.registration, 1.5 * FEATURE_VOXEL_MM
    source, target = (_prepared(points, FEATURE_VOXEL_MM) for points in (moving, fixed))
    support = open3d.geometry.KDTreeSearchParamHybrid(radius=5 * FEATURE_VOXEL_MM, max_nn=100)
    match = methods.registration_ransac_based_on_feature_matching(
        source,
        target,
        methods.compute_fpfh_feature(source, support),
        methods.compute_fpfh_feature(target, support),
        mutual_filter=True,
        max_correspondence_distance=tolerance_mm,
        checkers=[
            methods.CorrespondenceCheckerBasedOnEdgeLength(),
            methods.CorrespondenceCheckerBasedOnDistance(tolerance_mm),
        ],
    )
    return _polished(moving, fixed, match.transformation)


def _kiss_matcher(moving, fixed):
    library, native_voxel = import_module("kiss_matcher"), 0.3  # its thresholds suit this voxel size
    mm_per_unit = FEATURE_VOXEL_MM / native_voxel
    match = library.KISSMatcher(library.KISSMatcherConfig(native_voxel)).estimate(
        *(np.float32(points / mm_per_unit) for points in (moving, fixed))
    )
    return _polished(moving, fixed, rigid(match.rotation, np.ravel(match.translation) * mm_per_unit))


def installed_peers():
    """Each takes two clouds in millimetres and returns `fixed_from_moving`."""
    peers = {
        "Open3D RANSAC + ICP": (_ransac, ["open3d"]),
        "KISS-Matcher + ICP": (_kiss_matcher, ["open3d", "kiss_matcher"]),
    }
    return {name: method for name, (method, needs) in peers.items() if all(map(find_spec, needs))}
