(* Keeps a string at the end of a chain of 200 blocks, no two of which have the same type. *)
let rec wrap tag inner =
  if tag = 200 then inner
  else begin
    let block = Obj.new_block tag 1 in
    Obj.set_field block 0 inner;
    wrap (tag + 1) block
  end

let chain = wrap 0 (Obj.repr (String.make 100_000 'x'))
