"""A NeMo Gym resources server that hands each rollout to Assay. Gym cannot address a server by a path itself."""

from nemo_gym.base_resources_server import (
    BaseResourcesServerConfig,
    BaseVerifyRequest,
    BaseVerifyResponse,
    SimpleResourcesServer,
)
from nemo_gym.server_utils import raise_for_status, request
from pydantic import ConfigDict


class AssayConfig(BaseResourcesServerConfig):
    verify_url: str


class Rollout(BaseVerifyRequest):
    model_config = ConfigDict(extra="allow")


class Verified(BaseVerifyResponse):
    model_config = ConfigDict(extra="allow")


class AssayServer(SimpleResourcesServer):
    config: AssayConfig

    async def verify(self, body: Rollout) -> Verified:
        reply = await request("POST", self.config.verify_url, json=body.model_dump(mode="json"))
        await raise_for_status(reply)
        return Verified.model_validate(await reply.json())


if __name__ == "__main__":
    AssayServer.run_webserver()
