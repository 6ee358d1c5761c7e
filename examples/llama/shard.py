"""One rank's part of a model: some of the outputs of each linear layer, as in program/share.h."""

from dataclasses import dataclass

from architecture import Architecture


@dataclass(frozen=True)
class Shard:
    whole: Architecture
    rank: int
    ranks: int

    def __post_init__(self) -> None:
        most = min(self.whole.kv_heads, self.whole.width, self.whole.inner, self.whole.vocabulary)
        if self.ranks > most:
            raise ValueError(
                f"the model has {self.whole.kv_heads} key-value heads; give it at most {most} ranks"
            )

    @property
    def kv_heads(self) -> int:
        groups = self._share(self.whole.kv_heads)
        return groups.stop - groups.start

    def rows_of(self, name: str) -> slice:
        """Of a weight or a bias. Each rank has the whole of the embedding and of the norms."""
        whole = self.whole
        keys = self._share(whole.kv_heads, whole.head_size)
        queries = self._share(whole.kv_heads, whole.head_size * whole.heads // whole.kv_heads)
        rows = {"q_proj": queries, "k_proj": keys, "v_proj": keys, "lm_head": self._share(whole.vocabulary)}
        rows |= dict.fromkeys(("gate_proj", "up_proj"), self._share(whole.inner))
        rows |= dict.fromkeys(("o_proj", "down_proj"), self._share(whole.width))
        return rows.get(name.split(".")[-2], slice(None))

    def _share(self, count: int, each: int = 1) -> slice:
        """This rank's rows, of `count` things that have `each` rows and cannot be split."""
        first, end = count * self.rank // self.ranks, count * (self.rank + 1) // self.ranks
        return slice(first * each, end * each)
