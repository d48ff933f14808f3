"""The grid of the tests' volumes, and how they are saved and checked."""

import nibabel
import numpy as np
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, RLELossless, generate_uid
from scipy.spatial import KDTree
from support import LPS_FROM_UPRIGHT, RAS_FROM_LPS

from canthus.geometry.rigid import lengths, move, rigid
from canthus.synthetic.surface import sample_skin

SHAPE = (112, 136, 120)  # across, back, up
LPS_FROM_INDEX = LPS_FROM_UPRIGHT @ rigid(np.array([[2.0, 0, 0], [0, 0, 2.2], [0, -1.9, 0]]), [-111, -80, 50])
UPRIGHT_FROM_INDEX = np.linalg.inv(LPS_FROM_UPRIGHT) @ LPS_FROM_INDEX
UPRIGHT = move(UPRIGHT_FROM_INDEX, np.moveaxis(np.indices(SHAPE), 0, -1))
PATIENT = "Private^Name"


def nifti(folder, values, lps_from_index=LPS_FROM_INDEX, name="a.nii"):
    kind = nibabel.MGHImage if name.endswith("mgz") else nibabel.Nifti1Image
    nibabel.save(kind(values, RAS_FROM_LPS @ lps_from_index), folder / name)
    return folder / name


def assert_is_skin(scan, head, world_from_upright=LPS_FROM_UPRIGHT, most_mm=0.7):
    skin = sample_skin(head, np.random.default_rng(0), 0.7).points
    distances_mm = KDTree(move(world_from_upright, skin)).query(scan.points)[0]
    assert np.median(distances_mm) < most_mm
    assert np.mean(distances_mm > 6) < 0.015
    assert KDTree(scan.points).query(move(world_from_upright, head.landmarks[:19]))[0].max() < 4


def dataset(pixels, series, storage=CTImageStorage):
    header = Dataset()
    header.file_meta = FileMetaDataset()
    header.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    header.update({"SOPClassUID": storage, "SOPInstanceUID": generate_uid(), "SeriesInstanceUID": series})
    header.update({"Modality": "CT", "PatientName": PATIENT, "SeriesDescription": PATIENT, "StudyInstanceUID": "1.2.3"})
    header.set_pixel_data(np.ascontiguousarray(pixels), "MONOCHROME2", 16)
    return header


def geometry(lps_from_index, index):
    across, down = lps_from_index[:3, :2].T
    return (
        {"ImagePositionPatient": move(lps_from_index, np.array([0, 0, index])).round(5).tolist()},
        {"ImageOrientationPatient": np.r_[across / lengths(across), down / lengths(down)].round(8).tolist()},
        {"PixelSpacing": [round(lengths(down), 6), round(lengths(across), 6)]},
    )


def write_series(folder, values, lps_from_index=LPS_FROM_INDEX, slices=None, compress=False, **tags):
    folder.mkdir(parents=True, exist_ok=True)
    series = generate_uid()
    for index in slices or range(values.shape[2]):
        header = dataset(values[..., index].T + np.int16(1024), series)
        header.update({"RescaleIntercept": -1024, "RescaleSlope": 1} | tags)
        for fields in geometry(lps_from_index, index):
            header.update(fields)
        if compress:
            header.compress(RLELossless, encoding_plugin="pydicom")
        # No extension, and no order in the names.
        header.save_as(folder / header.SOPInstanceUID[-12:].replace(".", ""), enforce_file_format=True)
    return folder
