"""Networks for photos: the project's own, and those of segmentation-models-pytorch."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from infra_gis.errors import InputError, UsageError
from infra_gis.learn.networks import _conv

ENCODER = "timm/resnet18.a1_in1k"
"""ImageNet weights under Apache-2.0."""

IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class _Block(nn.Module):
    """ResNet's basic block, under the names that its published weights have."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1):
        super().__init__()
        self.conv1, self.bn1, _ = _conv(inputs, outputs, 3, stride)
        self.conv2, self.bn2, _ = _conv(outputs, outputs)
        self.downsample = _conv(inputs, outputs, 1, stride)[:2] if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        inner = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return (inner + self.downsample(x)).relu_()


class _ResNet(nn.Module):
    """ResNet-18 without its last block, which holds two fifths of the weights and widens a tile's margin."""

    widths = (64, 64, 128, 256, 512)

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1, _ = _conv(3, 64, 7, 2)
        self.layer1 = nn.Sequential(_Block(64, 64), _Block(64, 64))
        self.layer2 = nn.Sequential(_Block(64, 128, 2), _Block(128, 128))
        self.layer3 = nn.Sequential(_Block(128, 256, 2), _Block(256, 256))
        self.layer4 = nn.Sequential(_Block(256, 512, 2))

    def forward(self, image: Tensor) -> list[Tensor]:
        levels = [self.bn1(self.conv1(image)).relu_()]
        levels.append(self.layer1(functional.max_pool2d(levels[0], 3, 2, 1)))
        for layer in (self.layer2, self.layer3, self.layer4):
            levels.append(layer(levels[-1]))
        return levels


class SurfaceUNet(nn.Module):
    """A ResNet with a slim decoder.

    Dense convolutions train and quantise well on a CPU. Nothing is pooled over the whole image, so a pixel's
    result depends only on its surroundings and tiles join. The last layer unfolds to single pixels.
    """

    def __init__(self, classes: int, widths: tuple[int, ...] = (32, 48, 64, 128, 128)):
        super().__init__()
        self.encoder = _ResNet()
        self.skips = nn.ModuleList(_conv(*pair, 1) for pair in zip(_ResNet.widths, widths, strict=True))
        self.narrow = nn.ModuleList(nn.Conv2d(*pair, 1) for pair in zip(widths[1:], widths, strict=False))
        self.mix = nn.ModuleList(_conv(width, width) for width in widths)
        self.head = nn.Conv2d(widths[0], 4 * classes, 1)
        nn.init.constant_(self.head.get_parameter("bias"), -3.0)

    def forward(self, image: Tensor) -> Tensor:
        levels = [skip(level) for skip, level in zip(self.skips, self.encoder(image), strict=True)]
        x = self.mix[-1](levels.pop())
        for index in reversed(range(len(levels))):
            x = self.mix[index](
                levels[index] + functional.interpolate(self.narrow[index](x), scale_factor=2.0)
            )
        return torch.pixel_shuffle(self.head(x), 2)

    def load_encoder(self) -> None:
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        weights = load_file(hf_hub_download(ENCODER, "model.safetensors"))
        self.encoder.load_state_dict({name: weights[name] for name in self.encoder.state_dict()})


class PhotoNetwork(nn.Module):
    """A network between its input's normalisation and the ``shift`` that calibrates each class's logit."""

    mean: Tensor
    scale: Tensor
    shift: Tensor

    def __init__(self, body: nn.Module, classes: int):
        super().__init__()
        self.body = body
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN).view(3, 1, 1))
        self.register_buffer("scale", 1 / torch.tensor(IMAGENET_DEVIATION).view(3, 1, 1))
        self.register_buffer("shift", torch.zeros(classes, 1, 1))

    def forward(self, image: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        """Logits of the masks. In training, an auxiliary head adds those of the whole image."""
        output = self.body((image - self.mean) * self.scale)
        if self.training:
            return output
        return (output[0] if isinstance(output, tuple) else output) + self.shift


def build_network(
    classes: int, architecture: str | None, encoder: str | None, *, pretrained: bool, auxiliary: bool = False
) -> PhotoNetwork:
    """The project's network or, given an ``architecture``, one of segmentation-models-pytorch."""
    try:
        if architecture is None:
            own = SurfaceUNet(classes)
            if pretrained:
                own.load_encoder()
            return PhotoNetwork(own, classes)
        import segmentation_models_pytorch as smp

        options: dict[str, Any] = {"aux_params": {"classes": classes}} if auxiliary else {}
        weights = (str(encoder).startswith("tu-") or "imagenet") if pretrained else None
        return PhotoNetwork(
            smp.create_model(architecture, encoder, weights, classes=classes, **options), classes
        )
    except OSError as error:
        name = encoder or ENCODER
        raise InputError(
            f"{name}: its weights cannot be downloaded; go online or add --no-pretrained"
        ) from error
    except (KeyError, RuntimeError, ValueError) as error:
        raise UsageError(f"{architecture} with {encoder} cannot be built: {str(error)[:200]}") from error
