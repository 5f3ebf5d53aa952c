"""The grouped deep belief network of Yang, Zhuang and Zong (2015)."""
