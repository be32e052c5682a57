from support.shop import files, shop

__all__ = ["files", "shop"]
