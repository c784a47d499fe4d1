"""torchvision's detectors, after the network. No weights ship, so the heads' outputs are drawn."""

import torch
from torchvision.models import detection
from torchvision.models.detection.image_list import ImageList

from bench.jobs import Call
from bench.programs.inputs import Setting

CLASSES = 91


def anchors_of(model: torch.nn.Module, side: int, grids: list[int]) -> torch.Tensor:
    image = ImageList(torch.empty(1, 3, side, side), [(side, side)])
    return model.anchor_generator(image, [torch.empty(1, 1, grid, grid) for grid in grids])[0]


def retinanet(_: Setting) -> Call:
    """torchvision: RetinaNet's post-processing of an image of 800 pixels a side"""
    model = detection.retinanet_resnet50_fpn(weights_backbone=None)
    grids = [100, 50, 25, 13, 7]
    anchors = anchors_of(model, 800, grids).split([9 * grid**2 for grid in grids])
    torch.manual_seed(0)
    heads = {
        "cls_logits": [torch.randn(1, len(level), CLASSES) - 6 for level in anchors],
        "bbox_regression": [torch.randn(1, len(level), 4) / 10 for level in anchors],
    }
    return lambda: list(model.postprocess_detections(heads, [anchors], [(800, 800)])[0].values())


def ssdlite(_: Setting) -> Call:
    """torchvision: SSDlite's post-processing of an image"""
    model = detection.ssdlite320_mobilenet_v3_large(weights_backbone=None)
    anchors = anchors_of(model, 320, [20, 10, 5, 3, 2, 1])
    torch.manual_seed(0)
    logits = torch.randn(1, len(anchors), CLASSES)
    logits[..., 0] += 9  # most anchors hold the background
    heads = {"cls_logits": logits, "bbox_regression": torch.randn(1, len(anchors), 4)}
    return lambda: list(model.postprocess_detections(heads, [anchors], [(320, 320)])[0].values())
